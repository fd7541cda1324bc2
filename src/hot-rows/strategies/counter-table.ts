import type { Logger } from 'pino';
import { messageOf } from '../../own-connections/connection.js';
import type { IncrementPlan, RowPlan } from '../../statement/rows/plan.js';
import type { RowAccess } from '../access.js';
import type { Batches } from './batches/batches.js';
import { type CounterTableDefinition, type EarlyStrategy, titleOf } from './definition.js';
import { type KnownRow, KnownRows, type RowName } from './known-rows.js';
import type { Server } from './server/server.js';
import type { Shards } from './shards/shards.js';
import { Site, targetOf } from './site.js';
import type { StoreHome } from './store.js';
import { type Terms, termsOf } from './terms.js';
import { BRIEF_MS } from './write-back.js';

/** The parts of a counter's headroom that one name of its row is given. A row has one settled name, and any others. */
const SETTLED_SHARE = 2n;
const LOOSE_SHARE = 16n;

/** A table that has a store. */
export class CounterTable implements StoreHome {
  readonly site: Site;
  readonly log: Logger;
  readonly known = new KnownRows();
  readonly stores = new Map<EarlyStrategy, Batches | Shards>();
  /** Why the last row that was looked at could not be answered early. */
  hindrance: string | undefined;
  private terms = new WeakMap<IncrementPlan, Terms>();
  /** The columns that the conditions of early increments read. A sum that changes one counts as any other write. */
  private readonly watched = new Set<string>();

  constructor(
    definition: CounterTableDefinition,
    server: Server,
    log: Logger,
    readonly review: () => void,
  ) {
    this.site = new Site(definition, server);
    this.log = log.child({ warehouse: definition.warehouse, table: titleOf(definition) });
  }

  get definition(): CounterTableDefinition {
    return this.site.definition;
  }

  get isBehind(): boolean {
    for (const { writeBack } of this.stores.values()) if (writeBack.isBehind) return true;
    return false;
  }

  redefine(definition: CounterTableDefinition): void {
    if (definition === this.definition) return;
    this.site.definition = definition;
    this.hindrance = undefined;
    this.reconsider();
  }

  distrust(): void {
    this.known.forget();
  }

  nameOf({ id, key, isCanonical, plan }: RowAccess): RowName {
    const stored = this.definition.key;
    const isStoredKey =
      plan.key.length === stored.length && plan.key.every(({ column }, at) => column.name === stored[at]?.name);
    // A write of the key itself also bears on the row that it becomes.
    const isSettled = isCanonical && key && isStoredKey && !stored.some(({ name }) => plan.form.changed.includes(name));
    return { id, targetId: isSettled ? targetOf(key).id : undefined };
  }

  termsOf(row: RowPlan, plan: IncrementPlan): Terms {
    let terms = this.terms.get(plan);
    if (terms) return terms;
    terms = termsOf(this.definition, row, plan);
    const unwatched = terms.strategy ? plan.form.conditionNames.filter((name) => !this.watched.has(name)) : [];
    for (const name of unwatched) this.watched.add(name);
    if (unwatched.length > 0) this.reconsider();
    if (row.form.changed.some((name) => this.watched.has(name))) {
      terms = { ...terms, isSum: false, commutes: false, strategy: undefined };
    }
    this.terms.set(plan, terms);
    return terms;
  }

  /** Whether all that is owed now, to one row or to all, was written in time. */
  async flush(ms: number, targetId?: string): Promise<boolean> {
    const flushes = [...this.stores.values()].map(({ writeBack }) => writeBack.flush(ms, targetId));
    return (await Promise.all(flushes)).every(Boolean);
  }

  /** Reads the row's own key and its counters' headroom, and has the stores make ready for it. It never rejects. */
  async look(known: KnownRow, { plan, key = [] }: RowAccess): Promise<void> {
    const { site, definition } = this;
    const { targetId } = known.name;
    const counters = plan.table.columns.filter(({ name, type }) =>
      definition.columns.some((each) => each.name === name && each.type === type),
    );
    const given = plan.key.map(({ column }) => column);
    this.known.takeOpenSums(known);
    try {
      if (!(await this.flush(BRIEF_MS, targetId))) return;
      await site.use('quick', async (connection) => {
        const [[row, second] = []] = await connection.run([
          `SELECT ${site.names([...definition.key, ...counters])} FROM ${site.main} WHERE ${site.where(key, '', given)}`,
        ]);
        const own = row?.slice(0, definition.key.length);
        if (!row || second || !own?.every((value) => value !== null)) return;
        const target = targetOf(own);
        if (targetId !== undefined && targetId !== target.id) return;
        for (const [strategy, store] of this.stores) {
          if (definition.counters.some((each) => each.strategy === strategy)) await store.prepare(connection, target);
        }
        for (const [at, column] of counters.entries()) {
          const value = row[own.length + at] ?? undefined;
          const share = targetId === undefined ? LOOSE_SHARE : SETTLED_SHARE;
          if (value) known.roomOf(column.name).grant(plan.table, column, site.read(column.name, value), share);
        }
        known.target = target;
      });
      this.hindrance = undefined;
    } catch (error) {
      if (this.hindrance === undefined) this.log.warn({ cause: messageOf(error) }, 'increments use merge');
      this.hindrance = messageOf(error);
    }
  }

  private reconsider(): void {
    this.terms = new WeakMap();
    this.distrust();
  }
}
