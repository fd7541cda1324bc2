import { type Efficiency, Latencies } from './latencies.js';

const FIRST_LIMIT = 1;
const MOST = 1000;
const LEAST_SAMPLES = 4;
const LEAST_ROUND_MS = 100;
/** How long a round goes on for the sake of precision. While the limit doubles, speed matters more. */
const PATIENCE_MS = { doubling: 1000, steady: 10_000, probing: 10_000 };
/** After a cut the limit stays put, twice as long each time that a higher one has failed again. */
const LEAST_HELD_ROUNDS = 8;
const MOST_HELD_MS = 30_000;
const PROBE_EVERY_MS = 30_000;
const LEAST_ROUNDS_BETWEEN_PROBES = 20;
/** Halving the limit of a saturated server gains 2, and of one with room 1. */
const GAIN_THAT_SHOWS_LOAD = 1.25;
const LEAST_STALL_MS = 2000;

/**
 * Finds `max_concurrency` with TCP Vegas (Brakmo and Peterson, 1995). A round compares its throughput with what the
 * same statements would reach at their unloaded latency. The gap is the backlog: statements that only add delay.
 *
 * Vegas goes wrong when that latency was taken under load, or has since grown for another reason. So a probe halves
 * the limit for as long as that makes statements faster, and takes it again there.
 */
export class AutoLimit {
  limit = FIRST_LIMIT;
  private phase: keyof typeof PATIENCE_MS = 'doubling';
  private readonly latencies = new Latencies();
  /** Where the last probe ended. */
  private unloadedLimit = FIRST_LIMIT;
  /** Undefined until the first probe, which is due as soon as there is a backlog. */
  private probedAt: number | undefined;
  private roundsSinceProbe = 0;
  private beforeHalving = { limit: 0, efficiency: 0 };
  private wasCut = false;
  private heldRounds = 0;
  private nextHold = LEAST_HELD_ROUNDS;
  private wasRaised = false;
  /** Statements that are still to end before the latest change of limit shows in full. */
  private unsettled = 0;
  private totalRunning = 0;
  private wasFull = false;
  private meanMs = 0;
  private stalls = 0;

  constructor(private roundStart: number) {}

  /** How long a full queue may go without a statement ending before `onStall` is due. */
  get stallMs(): number {
    return Math.min(Math.max(LEAST_STALL_MS, 4 * this.meanMs) * 2 ** this.stalls, 2 ** 30);
  }

  /** What runs may be blocked or idle, and then no sample would ever let the rest in. */
  onStall(): void {
    this.stalls++;
    this.limit = Math.min(MOST, this.limit + 1);
  }

  /** `running` includes the statement that ended. `hasWaiters`: some could run, were the limit higher. */
  onEnded(digest: string, latencyMs: number, now: number, running: number, hasWaiters: boolean): void {
    const { latencies, limit } = this;
    this.stalls = 0;
    if (this.unsettled > 0) {
      this.unsettled--;
      this.roundStart = now;
      return;
    }
    latencies.add(digest, latencyMs);
    this.totalRunning += running;
    this.wasFull ||= running > limit || (running === limit && hasWaiters);
    const elapsedMs = now - this.roundStart;
    if (latencies.count < Math.max(LEAST_SAMPLES, running) || elapsedMs < LEAST_ROUND_MS) return;
    if (latencies.isPrecise || elapsedMs >= PATIENCE_MS[this.phase]) this.endRound(now, running);
  }

  private endRound(now: number, running: number): void {
    const { latencies, limit } = this;
    // A limit that is far above what runs says nothing about the server.
    const used = Math.min(limit, Math.round(this.totalRunning / latencies.count));
    const efficiency = latencies.efficiency();
    if (this.phase === 'probing') this.probe(efficiency, used, now);
    else this.adjust(efficiency, used, now);
    this.meanMs = latencies.totalMs / latencies.count;
    // A probe compares its rounds with each other, so the baselines stand still until it ends.
    if (this.phase === 'probing') latencies.discardRound();
    else latencies.endRound(used <= this.unloadedLimit);
    if (this.limit !== limit) this.unsettled = Math.max(running, this.limit);
    this.totalRunning = 0;
    this.wasFull = false;
    this.roundStart = now;
  }

  private adjust(efficiency: Efficiency, used: number, now: number): void {
    const { limit } = this;
    const backlog = used * (1 - efficiency.atBest);
    const alpha = Math.max(0.3, 0.1 * used);
    const isOverloaded = backlog > 2 * alpha;
    if (used > 1 && this.isProbeDue(isOverloaded, now)) this.halve(efficiency, used);
    else if (isOverloaded) {
      this.limit = Math.max(1, used - Math.ceil(backlog / 2));
      this.hold(now);
    } else if (this.heldRounds > 0) this.heldRounds--;
    else if (backlog < alpha && this.wasFull) {
      if (this.wasRaised) this.nextHold = LEAST_HELD_ROUNDS;
      this.limit = Math.min(MOST, this.phase === 'doubling' ? 2 * limit : limit + Math.floor(Math.sqrt(limit)));
    }
    if (backlog >= alpha && this.phase === 'doubling') this.phase = 'steady';
    this.wasCut = isOverloaded;
    this.wasRaised = this.limit > limit;
    this.roundsSinceProbe++;
  }

  private hold(now: number): void {
    const most = Math.max(LEAST_HELD_ROUNDS, Math.floor(MOST_HELD_MS / (now - this.roundStart)));
    this.heldRounds = Math.min(this.nextHold, most);
    this.nextHold = 2 * this.heldRounds;
  }

  private isProbeDue(isOverloaded: boolean, now: number): boolean {
    const { probedAt, roundsSinceProbe } = this;
    if (isOverloaded && (this.wasCut || probedAt === undefined)) return true;
    return now - (probedAt ?? 0) >= PROBE_EVERY_MS && roundsSinceProbe >= LEAST_ROUNDS_BETWEEN_PROBES;
  }

  private halve({ likely }: Efficiency, used: number): void {
    this.phase = 'probing';
    this.beforeHalving = { limit: used, efficiency: likely };
    this.limit = Math.ceil(used / 2);
  }

  private probe(efficiency: Efficiency, used: number, now: number): void {
    const hasHelped = efficiency.likely > GAIN_THAT_SHOWS_LOAD * this.beforeHalving.efficiency;
    if (hasHelped && used > 1) {
      this.halve(efficiency, used);
      return;
    }
    if (!hasHelped) this.limit = this.beforeHalving.limit;
    this.phase = 'doubling';
    this.unloadedLimit = used;
    this.probedAt = now;
    this.roundsSinceProbe = 0;
    this.heldRounds = 0;
    if (hasHelped) this.hold(now);
    this.wasCut = false;
  }
}
