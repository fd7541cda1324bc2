import type { Clock } from '../admission/clock.js';
import type { ClientFacts } from '../admission/ticket.js';
import type { StatementRun } from '../catalog/activity.js';
import type { RowAccess } from './access.js';
import type { RowActivity } from './activity.js';
import { Line } from './line.js';
import type { StrategyName } from './strategies/strategy.js';

const HALF_LIFE_MS = 60_000;

export type Place = Pick<ClientFacts, 'warehouse' | 'database'>;

/** What has happened to one row. */
export class RowRecord {
  statements = 0;
  updates = 0;
  strategy: StrategyName = 'merge';
  reason: string | undefined = undefined;
  /** The register has dropped it. */
  isForgotten = false;
  /** As many as there have been lanes at the row at once. */
  private readonly lines: Line[] = [];
  private waits = 0;
  private waitedMs = 0;
  /** The oldest first. */
  private waiting: Set<StatementRun> | undefined = undefined;
  private digest = '';
  private lastSeenAt = 0;

  constructor(
    readonly id: string,
    readonly place: Place,
    private row: RowAccess,
  ) {}

  get waiters(): number {
    return this.waiting?.size ?? 0;
  }

  /** The register must keep it, or those who come next would not meet those who are here. */
  get isInUse(): boolean {
    return this.waiters > 0 || this.lines.some(({ lane }) => lane !== undefined);
  }

  /** Join it at once, since an empty line belongs to no lane. */
  lineFor(lane: string, clock: Clock): Line {
    let empty: Line | undefined;
    for (const line of this.lines) {
      if (line.lane === lane) return line;
      if (line.lane === undefined) empty = line;
    }
    if (empty) return empty;
    const line = new Line(clock, this);
    this.lines.push(line);
    return line;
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
