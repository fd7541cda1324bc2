import { endsTransaction } from '../../routing/doorway.js';
import type { Task, Waiter } from '../../routing/task.js';
import type { RowJob } from '../job.js';
import type { CounterTable } from './counter-table.js';
import { titleOf } from './definition.js';
import { currentMark } from './dues.js';
import { Holding } from './holding.js';
import type { Shards } from './shards/shards.js';
import type { Target } from './site.js';
import type { Touch } from './touches.js';
import { type Need, needsOf, type Waits } from './waits.js';

/**
 * One transaction of a client. It follows all that was acknowledged before it began. Once it is open it waits for a
 * second at most, since the write-back may be waiting for it, and the server cannot see that cycle.
 */
export class Transaction {
  /** It has changed settings, so a name may no longer mean what the plans say. */
  isUnsettled = false;
  /** It has passed on a COMMIT or ROLLBACK, so the next job, if one comes, opens a transaction. */
  mustReopen = false;
  /** Its client has gone on to another transaction with no idle moment between, and it stands for that one too. */
  private isChained = false;
  private began = currentMark();
  private holdings: Map<CounterTable, Holding> | undefined;

  constructor(
    private readonly client: Waiter,
    private readonly waits: Waits,
  ) {}

  holding(table: CounterTable): Holding {
    this.holdings ??= new Map();
    const holding = this.holdings.get(table) ?? new Holding(table);
    this.holdings.set(table, holding);
    return holding;
  }

  /** Whether it may have the lock that a write-back needs. */
  mayHold({ table, row }: Pick<Touch, 'table' | 'row'>): boolean {
    return this.holdings?.get(table)?.mayHold(row) ?? false;
  }

  /** One that starts with a write does not wait for folds: it may be the kind that `shard` is there for. */
  open(job: RowJob, tables: readonly CounterTable[]): Task {
    this.isChained ||= this.mustReopen;
    this.mustReopen = false;
    const startsWithWrite = job.plans.some(({ facts }) => facts.writeTables.length > 0);
    const needs = tables.flatMap((table) => needsOf({ table, row: undefined }, this.began, true));
    return this.waits.meet(job, startsWithWrite ? needs.filter(({ strategy }) => strategy !== 'shard') : needs);
  }

  /** Orders a later statement. A write follows newer amounts too where it can, or a DELETE or DDL would strand them. */
  *order(job: RowJob, touch: Touch, mayHold: boolean): Task {
    const { table, row, writes, isStrict } = touch;
    const isOneRow = row?.targetId !== undefined;
    const mustFollow = writes && isStrict;
    const wanted = needsOf(touch, writes ? currentMark() : this.began, true);
    const waitsFirst = !mayHold && !(isOneRow && this.ownRows(touch).length > 0);
    if (waitsFirst) yield* this.waits.meet(job, wanted);
    // A fold keeps its row locked, so rows that the statement may not even touch get one only where order demands it.
    const foldable = isOneRow ? wanted : needsOf(touch, this.began, true);
    const isFolded = yield* this.fold(job, touch, mustFollow || (isOneRow && !waitsFirst) ? foldable : []);
    if (!mustFollow) return;
    const overdue = (): Need[] =>
      needsOf(touch, this.began, true).filter(({ strategy }) => strategy !== 'shard' || !isFolded);
    if (!waitsFirst) yield* this.waits.meet(job, overdue());
    if (overdue().length === 0) return;
    const what = `increments of ${titleOf(table.definition)} that were acknowledged before this transaction began`;
    throw table.site.dialect.conflict(`${what} are not written yet`);
  }

  /** Call for each job that goes to the server. */
  pass({ run }: RowJob): void {
    const { statements } = run.text.shape;
    const at = statements.findIndex(endsTransaction);
    const action = statements[at]?.action;
    if (!action) return;
    this.began = currentMark();
    this.mustReopen = true;
    this.isChained ||= at < statements.length - 1 || ('chain' in action && action.chain);
  }

  /** In a pipeline it cannot tell which reply is the commit's, so a chain announces its slots after every one. */
  endStatement(): void {
    if (this.isChained) for (const { shardUse } of this.holdings?.values() ?? []) shardUse?.announce();
  }

  /** A rollback to a savepoint may undo a fold. */
  doubtFolds(): void {
    for (const { shardUse } of this.holdings?.values() ?? []) shardUse?.doubtFolds();
  }

  end(): void {
    for (const holding of this.holdings?.values() ?? []) holding.end();
  }

  /** Those that it has added to through a slot. */
  private ownRows({ table, row }: Touch): { readonly target: Target; readonly isFolded: boolean }[] {
    const rows = [...(this.holdings?.get(table)?.shardUse?.rows.values() ?? [])];
    return rows.filter(({ target }) => target.id === (row?.targetId ?? target.id));
  }

  /** Folds its own rows, and those of the needs, on its own connection. Whether that was all. */
  private *fold(job: RowJob, touch: Touch, needs: readonly Need[]): Task<boolean> {
    const shards = touch.table.stores.get('shard') as Shards | undefined;
    if (!shards) return true;
    const { dues, isRecovering } = shards.writeBack;
    const due = needs.flatMap((need) => (need.strategy === 'shard' ? [...dues.matching(need)] : []));
    const own = this.ownRows(touch).flatMap(({ target, isFolded }) => (isFolded ? [] : target));
    const targets = new Map([...due, ...own].map((target) => [target.id, target]));
    let isAll = !isRecovering;
    // In one order, so that two such transactions do not deadlock.
    for (const id of [...targets.keys()].sort()) {
      const use = this.holding(touch.table).use(shards, this.client);
      if (!(yield* use.fold(job, targets.get(id) as Target))) isAll = false;
    }
    return isAll;
  }
}
