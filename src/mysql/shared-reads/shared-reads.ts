import { Pace } from '../../pool/pace.js';
import type { Pool } from '../../pool/pool.js';
import type { ServerConnection } from '../server/server-connection.js';
import type { Pipeline } from './pipeline.js';
import type { SharedRead } from './read.js';
import { type GroupOwner, ReadGroup } from './read-group.js';

/** Silence is counted in ticks, not in time, so that a pause of this process is not taken for one of the server. */
const TICK_MS = 10;
const STALL_TICKS = 4;
/** A server writes each answer by itself, so on a busy machine a cached read takes up to half of this. */
const SLOW_READ_MS = 0.4;
const TOLERATED_BACKLOG_MS = 20;
/** The plain path loads the machine, and timings taken meanwhile would never show that the server is fast again. */
const SLOW_SPELL_MS = 2000;

/**
 * Carries one account's point reads on shared pipelines, one for each session state.
 * - A pipeline that stalls is left waiting. Until it moves, reads of its head's table take the plain path, where each
 *   has its own connection and timeouts.
 * - They may fill the pool there, so reads of other tables go to a new pipeline.
 */
export class SharedReads implements GroupOwner {
  readonly pace = new Pace();
  private readonly groups = new Map<string, ReadGroup>();
  private readonly stalls = new Set<Pipeline>();
  private slowUntil = 0;
  private watch: NodeJS.Timeout | undefined;

  constructor(readonly pool: Pool<ServerConnection>) {}

  get pipelineCount(): number {
    return this.stalls.size + [...this.groups.values()].filter(({ pipeline }) => pipeline).length;
  }

  submit(read: SharedRead): void {
    const { key } = read.session;
    let group = this.groups.get(key);
    // A server that waits for its disk needs many connections.
    if (this.stalls.size > 0 ? this.isLocked(read.table) : this.isServerSlow()) {
      read.settle('declined');
      return;
    }
    if (!group) {
      group = new ReadGroup(read.session, this);
      this.groups.set(key, group);
      this.watch ??= setInterval(() => this.tick(), TICK_MS);
    }
    group.add(read);
  }

  onStalledDrained(pipeline: Pipeline): void {
    this.stalls.delete(pipeline);
  }

  private isServerSlow(): boolean {
    if (this.pace.backlogMs(SLOW_READ_MS) > TOLERATED_BACKLOG_MS) {
      this.pace.forgetReads();
      this.slowUntil = performance.now() + SLOW_SPELL_MS;
    }
    if (this.slowUntil > 0 && performance.now() >= this.slowUntil) this.slowUntil = 0;
    return this.slowUntil > 0;
  }

  private isLocked(table: string): boolean {
    for (const { headTable } of this.stalls) if (headTable === table) return true;
    return false;
  }

  private tick(): void {
    const patience = Math.max(STALL_TICKS, (4 * this.pace.usualBatchMs) / TICK_MS);
    for (const [key, group] of this.groups) {
      const { pipeline } = group;
      if (group.isIdle) this.groups.delete(key);
      if (!pipeline || ++pipeline.quietTicks <= patience) continue;
      this.stalls.add(pipeline);
      group.drop();
      this.pool.moveTo(pipeline.loan, 'stalled');
      for (const read of pipeline.vacate()) this.submit(read);
    }
    if (this.groups.size > 0) return;
    clearInterval(this.watch);
    this.watch = undefined;
  }
}
