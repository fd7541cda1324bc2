import { NameSet } from '../../statement/facts.js';
import type { TableName } from '../../statement/plan.js';
import { isKnownHarmless, SEQUENCE_READERS } from './builtins.js';
import type { Catalog, Hook, Relation, Routine } from './catalog.js';
import { isTrusted } from './effects.js';
import { words } from './tokens.js';

/** Volatile only because their results vary. */
const HARMLESS_VOLATILE = words(`
  bernoulli system pg_sleep_for pg_sleep_until timeofday random_normal array_sample array_shuffle
  pg_relation_size pg_table_size pg_indexes_size pg_total_relation_size pg_database_size pg_is_in_recovery`);

/** Stable, but a replica would answer for itself. */
const SERVER_STATE = /^(?:pg_stat_|txid_current|pg_current_(?:snapshot|xact_id))/;

/** Stable, but each session has its own answer. */
const OF_THE_SESSION =
  /^(?:inet_client_|pg_(?:backend_pid|my_temp_schema|is_other_temp_schema|listening_channels|cursor|prepared_statement)$)/;

const MAX_CALLS = 2000;

/** The functions behind casts of these types, or in their checks. */
export function hooksOf(catalog: Catalog, use: Hook['use'], isUsed: (type: string) => boolean): Hook[] {
  return catalog.hooks().filter((hook) => hook.use === use && (hook.types.length === 0 || hook.types.some(isUsed)));
}

/** Follows calls through the bodies of stable and immutable functions, which may call volatile ones. */
export class CallWalk {
  readsServerState = false;
  variance: string | false = false;
  private readonly pending: TableName[] = [];
  private readonly seenCalls = new NameSet();
  private readonly seenTables = new NameSet();

  constructor(private readonly catalog: Catalog) {}

  lastingEffectOf(calls: readonly TableName[]): string | undefined {
    this.add(calls);
    for (const call of this.pending) {
      const { name } = call;
      if (SEQUENCE_READERS.has(name)) return `it calls ${name}, which depends on its session`;
      this.readsServerState ||= SERVER_STATE.test(name);
      this.variance ||= OF_THE_SESSION.test(name) && `it calls ${name}, which depends on its session`;
      for (const routine of this.catalog.routines(call)) {
        this.variance ||= routine.isVolatile && `it calls ${name}, which is volatile`;
        if (!isHarmless(routine, name)) return `it calls ${name}, which may have a lasting effect`;
        this.enter(routine);
      }
      if (this.pending.length > MAX_CALLS) return 'it calls too many functions to check';
    }
    return undefined;
  }

  private add(calls: readonly TableName[]): void {
    for (const call of calls) if (this.seenCalls.add(call)) this.pending.push(call);
  }

  private enter({ calls, reads, types }: Routine): void {
    this.add(calls);
    for (const use of ['cast', 'domain'] as const) this.add(hooksOf(this.catalog, use, (type) => types.includes(type)));
    for (const table of reads) this.read(table);
  }

  private read(table: TableName): void {
    const relation = this.seenTables.add(table) ? this.catalog.relation(table) : undefined;
    if (!relation) return;
    this.readsServerState ||= showsServerState(relation);
    this.add(relation.calls.filter(({ use }) => use === 'view' || use === 'policy'));
    for (const under of relation.underView) this.read(under);
  }
}

/** A replica's sequences run ahead, and its system views are about itself. */
export function showsServerState({ kind, schema }: Relation): boolean {
  return kind === 'S' || (schema === 'pg_catalog' && kind === 'v');
}

function isHarmless(routine: Routine, name: string): boolean {
  // These run a query that is named in a string.
  if (routine.isBuiltin && name.includes('_to_xml')) return false;
  if (!routine.isVolatile) return true;
  return isTrusted(routine, name) && (HARMLESS_VOLATILE.has(name) || isKnownHarmless({ schema: undefined, name }));
}
