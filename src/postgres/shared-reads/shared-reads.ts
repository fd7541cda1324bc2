import { Pace } from '../../pool/pace.js';
import type { Pool } from '../../pool/pool.js';
import { MessageWriter } from '../protocol/writer.js';
import type { AccountFacts } from '../server/greetings.js';
import type { ServerConnection } from '../server/server-connection.js';
import { startDeadline } from './deadline.js';
import type { Pipeline } from './pipeline.js';
import type { SharedRead } from './read.js';
import { type GroupOwner, ReadGroup } from './read-group.js';

/** Silence is counted in ticks, not in time, so that a pause of this process is not taken for one of the server. */
const TICK_MS = 10;
const STALL_TICKS = 4;
/** A pipeline that stalled only because the machine was busy ends by itself within this. */
const UNWANTED_TICKS = 30;
/** The second stall shows that the table is locked, and not that one server process is slow. */
const STALLS_THAT_PARK = 2;

interface Stall {
  readonly table: string;
  readonly head: SharedRead | undefined;
  unwantedTicks: number;
}

interface SuspectTable {
  stalls: number;
  readonly parked: Set<SharedRead>;
}

/**
 * Carries one account's point reads on shared pipelines.
 * - A pipeline holds reads with equal settings only.
 * - When its head stalls, the reads behind it are sent again elsewhere.
 * - Reads of a locked table wait here, without a connection, and hold up no read of another table.
 */
export class SharedReads implements GroupOwner {
  readonly replies = new MessageWriter();
  readonly pace = new Pace();
  private readonly groups = new Map<string, ReadGroup>();
  private readonly stalls = new Map<Pipeline, Stall>();
  private readonly suspects = new Map<string, SuspectTable>();
  private due: ReadGroup[] = [];
  private watch: NodeJS.Timeout | undefined;

  constructor(
    readonly pool: Pool<ServerConnection>,
    private readonly facts: () => AccountFacts | undefined,
  ) {}

  get pipelineCount(): number {
    let count = this.stalls.size;
    for (const group of this.groups.values()) count += group.pipelines.length;
    return count;
  }

  submit(read: SharedRead): void {
    read.carrier = undefined;
    const suspect = this.suspects.size > 0 ? this.suspects.get(read.table) : undefined;
    if (suspect) this.holdUp(read);
    if (suspect && suspect.stalls >= STALLS_THAT_PARK) {
      suspect.parked.add(read);
      return;
    }
    const key = suspect ? `${read.settings.key}\0\0${read.table}` : read.settings.key;
    let group = this.groups.get(key);
    if (!group) {
      group = new ReadGroup(read.settings, this);
      this.groups.set(key, group);
      this.watch ??= setInterval(() => this.tick(), TICK_MS);
    }
    group.add(read);
  }

  schedule(group: ReadGroup): void {
    if (group.scheduled) return;
    group.scheduled = true;
    if (this.due.push(group) === 1) setImmediate(this.flush);
  }

  onStalledDrained(pipeline: Pipeline): void {
    const stall = this.stalls.get(pipeline);
    if (!stall) return;
    this.stalls.delete(pipeline);
    (pipeline.loan.connection as ServerConnection).receiver = undefined;
    this.pool.release(pipeline.loan);
    this.endStall(stall);
  }

  private readonly flush = (): void => {
    const due = this.due;
    this.due = [];
    for (const group of due) {
      group.scheduled = false;
      group.flush();
    }
  };

  private tick(): void {
    const patience = Math.max(STALL_TICKS, (4 * this.pace.usualBatchMs) / TICK_MS);
    for (const [key, group] of this.groups) {
      if (group.isIdle && !group.scheduled) this.groups.delete(key);
      else this.schedule(group);
      for (const pipeline of [...group.pipelines]) if (++pipeline.quietTicks > patience) this.onStall(group, pipeline);
    }
    for (const [pipeline, stall] of this.stalls) {
      if (stall.head?.carrier !== pipeline && ++stall.unwantedTicks > UNWANTED_TICKS) this.abandon(pipeline, stall);
    }
    if (this.groups.size > 0 || this.stalls.size > 0) return;
    clearInterval(this.watch);
    this.watch = undefined;
  }

  private onStall(group: ReadGroup, pipeline: Pipeline): void {
    if (!pipeline.head) return;
    const { table, read: head } = pipeline.head;
    const suspect = this.suspects.get(table) ?? { stalls: 0, parked: new Set() };
    suspect.stalls++;
    this.suspects.set(table, suspect);
    this.stalls.set(pipeline, { table, head, unwantedTicks: 0 });
    group.drop(pipeline);
    for (const read of pipeline.carried()) {
      if (read === head) this.holdUp(read);
      else this.submit(read);
    }
    this.pool.moveTo(pipeline.loan, 'stalled');
  }

  private abandon(pipeline: Pipeline, stall: Stall): void {
    this.stalls.delete(pipeline);
    void pipeline.loan.connection?.abandon().then(() => this.pool.release(pipeline.loan));
    this.endStall(stall);
  }

  private endStall({ table }: Stall): void {
    const suspect = this.suspects.get(table) as SuspectTable;
    if (--suspect.stalls === 0) this.suspects.delete(table);
    if (suspect.stalls >= STALLS_THAT_PARK) return;
    const parked = [...suspect.parked];
    suspect.parked.clear();
    for (const read of parked) this.submit(read);
  }

  private holdUp(read: SharedRead): void {
    if (read.cleanUp) return;
    const deadline = startDeadline(read, this.facts());
    read.cleanUp = (): void => {
      clearTimeout(deadline);
      this.suspects.get(read.table)?.parked.delete(read);
    };
  }
}
