import type { ClientFacts } from '../admission/ticket.js';
import type { StatementRun } from '../catalog/activity.js';
import type { RowAccess } from './access.js';
import type { RowActivity } from './activity.js';
import type { StrategyName } from './strategies/strategy.js';

const HALF_LIFE_MS = 60_000;

export type Place = Pick<ClientFacts, 'warehouse' | 'database'>;

/** What has happened to one row. */
export class RowRecord {
  statements = 0;
  updates = 0;
  strategy: StrategyName = 'merge';
  reason: string | undefined = undefined;
  private waits = 0;
  private waitedMs = 0;
  /** The oldest first. */
  private waiting: Set<StatementRun> | undefined = undefined;
  private digest = '';
  private lastSeenAt = 0;

  constructor(
    private readonly place: Place,
    private row: RowAccess,
  ) {}

  get waiters(): number {
    return this.waiting?.size ?? 0;
  }

  count(row: RowAccess, { statement, arrivedAt }: StatementRun): void {
    if (row.plan.increment) this.row = row;
    this.statements++;
    this.digest = statement.digest;
    this.lastSeenAt = arrivedAt;
  }

  beginWait(run: StatementRun): void {
    this.waits++;
    this.waiting = (this.waiting ?? new Set()).add(run);
  }

  endWait(run: StatementRun): void {
    this.waiting?.delete(run);
    this.waitedMs += performance.now() - run.arrivedAt;
  }

  /** Higher for a row that is busier, and was so more lately. */
  heat(now: number): number {
    return this.waiters > 0 ? Number.MAX_VALUE : Math.log2(this.statements) - (now - this.lastSeenAt) / HALF_LIFE_MS;
  }

  activity(now: number): RowActivity {
    const { place, row, strategy, statements, updates, waits, waitedMs, reason, digest, lastSeenAt } = this;
    const { table, key, increment } = row.plan;
    const [oldest] = this.waiting ?? [];
    return {
      warehouse: place.warehouse,
      database: place.database,
      schema: table.schema,
      table: table.name,
      key: key.map(({ column }, index) => `${column.name} = ${row.labels[index] ?? '?'}`).join(', '),
      counters: increment?.form.counters.map(({ column }) => column) ?? [],
      strategy,
      statements,
      updates,
      waits,
      waitedMs,
      waiting: this.waiters,
      longestWaitMs: oldest ? now - oldest.arrivedAt : 0,
      reason,
      digest,
      lastSeenAt,
    };
  }
}
