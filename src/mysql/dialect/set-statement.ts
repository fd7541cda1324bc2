import { isGatewaySetting } from '../../statement/gateway-names.js';
import { words } from '../../statement/words.js';
import { Kind } from './lexer.js';
import type { Context, Reading } from './reading.js';
import type { Hold } from './statement.js';
import { findOutside, phraseAt, splitAtCommas, type Tokens, wordAt } from './tokens.js';
import { Trait } from './usage.js';
import { UsageScan } from './usage-scan.js';
import { INSERT_ID_VARIABLES, isOfSession, SCOPES, systemVariableAt } from './variables.js';

const NAMES = ['character_set_client', 'character_set_results', 'collation_connection'];
const ISOLATION = ['tx_isolation', 'transaction_isolation'];
const READ_ONLY = ['tx_read_only', 'transaction_read_only'];
/** Setting the first changes the second, so they are restored in this order. */
const JOIN_LIMITS = ['max_join_size', 'sql_big_selects'];

/** The variables that say what setting one has done. A collation implies its character set. */
const LINKED: ReadonlyMap<string, readonly string[]> = new Map([
  ['character_set_connection', ['collation_connection']],
  ['character_set_server', ['collation_server']],
  ['log_slow_min_examined_row_limit', ['min_examined_row_limit']],
  ['log_slow_query', ['slow_query_log']],
  ['log_slow_query_time', ['long_query_time']],
  ['storage_engine', ['default_storage_engine']],
  ['tmp_memory_table_size', ['tmp_table_size']],
  ['wsrep_causal_reads', ['wsrep_sync_wait']],
  ['sql_max_join_size', JOIN_LIMITS],
  ...[ISOLATION, READ_ONLY, JOIN_LIMITS].flatMap((group) => group.map((name) => [name, group] as const)),
]);

/** Reading one of these and setting it elsewhere does not give the same session. */
const UNCARRIED = words(`
  timestamp insert_id rand_seed1 rand_seed2 gtid_next gtid_next_list gtid_seq_no wsrep_gtid_seq_no profiling
  profiling_history_size optimizer_trace pseudo_thread_id pseudo_slave_mode pseudo_replica_mode debug debug_dbug
  debug_sync character_set_database collation_database original_commit_timestamp original_server_version
  immediate_server_version require_row_format system_versioning_asof old old_alter_table
  log_queries_not_using_indexes log_slow_admin_statements log_slow_slave_statements`);
const FOR = words('for');

export interface Assignment {
  /** As it is written in this assignment. */
  readonly scope: string | undefined;
  readonly name: string;
  readonly hasAtSigns: boolean;
  readonly valueStart: number;
}

export function assignmentOf(item: Tokens): Assignment | undefined {
  const keyword = SCOPES.has(wordAt(item, 0)) && item[1]?.name !== undefined ? wordAt(item, 0) : undefined;
  const hasAtSigns = wordAt(item, 0) === '@@';
  const variable = systemVariableAt(item, keyword !== undefined || hasAtSigns ? 1 : 0);
  if (variable === undefined || !/^:?=$/.test(wordAt(item, variable.next))) return undefined;
  return { scope: keyword ?? variable.scope, name: variable.name, hasAtSigns, valueStart: variable.next + 1 };
}

export function readSet(tokens: Tokens, context: Context): Reading {
  const head = phraseAt(tokens, 1, 3);
  if (/^(?:password\b|default role)/.test(head) && !context.locals?.has('password')) {
    return { changesAccess: true, changesCatalog: true };
  }
  if (/^(?:role(?! :?=)|resource group|session authorization)\b/.test(head)) return { hold: 'session' };
  if (/^statement (?!:?=)/.test(head)) return readSetStatement(tokens, context);
  const [transaction, scope] = /^(?:(\w+) )?transaction (?:isolation|read)\b/.exec(head) ?? [];
  if (transaction === undefined) return readAssignments(tokens, context);
  if (scope === undefined) return { hold: 'next-transaction' };
  const mentions = (...wanted: string[]): boolean => tokens.some(({ word }) => wanted.includes(word));
  const settings = [...(mentions('isolation') ? ISOLATION : []), ...(mentions('only', 'write') ? READ_ONLY : [])];
  return isOfSession(scope) ? { settings } : {};
}

/** MariaDB's `SET STATEMENT … FOR statement`. Only the server can run it as it is meant. */
function readSetStatement(tokens: Tokens, context: Context): Reading {
  const {
    digest: _digest,
    normalized: _normalized,
    ...inner
  } = context.inner(tokens.slice(findOutside(tokens, 2, FOR) + 1));
  const keepsAction = /^(?:prepare|execute|deallocate|explain)$/.test(inner.action.kind);
  return {
    ...inner,
    action: keepsAction ? inner.action : { kind: 'plain' },
    point: undefined,
    showsWarnings: undefined,
  };
}

function readAssignments(tokens: Tokens, context: Context): Reading {
  const items = splitAtCommas(tokens.slice(1));
  const settings = new Set<string>();
  const scan = new UsageScan(tokens, context.isMariaDb);
  let hold: Hold | undefined;
  /** GLOBAL or SESSION also holds for the plain names after it. */
  let lastScope: string | undefined;
  let end = 0;
  for (const item of items) {
    const assignment = assignmentOf(item);
    const start = end + 1;
    end = start + item.length;
    if (item[0]?.kind === Kind.UserVariable) scan.scan(start + 1, end).traits |= Trait.ChangesSession;
    else if (assignment !== undefined) {
      const { name, hasAtSigns } = assignment;
      const isBare = !hasAtSigns && assignment.scope === undefined;
      if (!hasAtSigns) lastScope = assignment.scope ?? lastScope;
      scan.scan(start + assignment.valueStart, end);
      if (isBare ? isLocal(name, context) || !isOfSession(lastScope) : !isOfSession(assignment.scope)) continue;
      if (isGatewaySetting(name) && items.length === 1) return { action: { kind: 'gateway' } };
      // From then on any statement may read the id, so the connection must have the client's.
      if (name === 'sql_auto_is_null') scan.traits |= Trait.ReadsInsertId;
      if (INSERT_ID_VARIABLES.has(name)) scan.traits |= Trait.SetsInsertId;
      else if (UNCARRIED.has(name) || !/^[a-z0-9_.]+$/.test(name)) hold = 'session';
      else {
        const linked = LINKED.get(name) ?? [name];
        for (const each of linked) settings.add(each);
        // With `@@` and no scope, these two are set for the next transaction only.
        if (hasAtSigns && !assignment.scope && (linked === ISOLATION || linked === READ_ONLY))
          hold ??= 'next-transaction';
      }
    } else if (/^(?:names|charset|char(?:acter)? set)\b/.test(phraseAt(item, 0, 2))) {
      for (const name of NAMES) settings.add(name);
    } else hold = 'session';
  }
  const usage = scan.usage();
  return { settings: [...settings], hold, usage, governedAs: usage.reads.length > 0 ? 'SELECT' : undefined };
}

function isLocal(name: string, { locals }: Context): boolean {
  const [first = ''] = name.split('.');
  return locals !== undefined && (locals.has(first) || (first === 'new' && name !== first));
}
