import { type EngineValues, valueOrDefault } from '../config/engine-values.js';
import type { SqlError } from '../errors.js';
import type { ClientOutput } from '../wire/client-output.js';
import type { OutputTap } from './job.js';
import { PAGE_BYTES, Pages } from './pages.js';
import type { Ending, Seat, SharedResults } from './shared-results.js';

/** How long in all the first client may keep its server waiting before the others go on without it. */
const PATIENCE_MS = 250;
const DRAIN_CHECK_MS = 1000;

export interface Outcome {
  readonly rows: number;
  readonly error: SqlError | undefined;
  readonly memo: unknown;
}

export interface FirstClient {
  readonly facts: { readonly warehouse: string };
  readonly output: ClientOutput;
  readonly wake: () => void;
}

/**
 * A copy of the reply that the first client gets, for those that waited with it. They see none of it until it is whole,
 * so until then they can always run the read themselves, and after that they depend on nobody.
 */
export class SharedResult implements OutputTap {
  readonly pages: Pages;
  readonly aheadBytes: number;
  ending: Ending | undefined = undefined;
  outcome: Outcome | undefined = undefined;
  private readonly readers: Set<Seat>;
  private patienceMs = PATIENCE_MS;
  private stall: { readonly since: number; readonly timer: NodeJS.Timeout } | undefined;
  private drainCheck: NodeJS.Timeout | undefined;

  constructor(
    private readonly all: SharedResults,
    private readonly first: FirstClient,
    seats: readonly Seat[],
    values: EngineValues,
  ) {
    this.pages = new Pages(all, values, first.wake);
    this.aheadBytes = valueOrDefault(values, 'cte.cte-max-prefetch-queue-size') * PAGE_BYTES;
    this.readers = new Set(seats);
    first.output.tap = this;
  }

  get isBehind(): boolean {
    return this.pages.isBehind;
  }

  onOutput(chunk: Buffer, from: number, to: number): void {
    this.endStall();
    if (!this.pages.append(chunk, from, to)) this.end('too_large');
    else if (this.isFirstSlow) {
      this.stall = { since: performance.now(), timer: setTimeout(() => this.onStalled(), this.patienceMs) };
    }
  }

  complete(outcome: Outcome): void {
    if (this.ending) return;
    this.outcome = outcome;
    this.pages.end();
    this.end('shared');
  }

  end(ending: Ending): void {
    if (this.ending) return;
    const { first } = this;
    this.ending = ending;
    this.endStall();
    first.output.tap = undefined;
    this.all.count(first.facts.warehouse, ending);
    if (ending !== 'shared') this.pages.free();
    // What was read ahead for the first client is in memory too, so the pages stay counted until it has taken that.
    else if (first.output.isCongested) this.drainCheck = setInterval(() => this.checkDrained(), DRAIN_CHECK_MS).unref();
    for (const seat of [...this.readers]) seat.wake();
  }

  /** The seat needs no more of it. */
  release(seat: Seat): void {
    this.readers.delete(seat);
    if (this.readers.size > 0) return;
    this.end('given_up');
    if (!this.drainCheck) this.pages.free();
  }

  private get isFirstSlow(): boolean {
    return this.first.output.isCongested && !this.isBehind;
  }

  private onStalled(): void {
    if (this.isFirstSlow) this.end('slow_reader');
  }

  private endStall(): void {
    if (!this.stall) return;
    clearTimeout(this.stall.timer);
    this.patienceMs -= performance.now() - this.stall.since;
    this.stall = undefined;
  }

  private checkDrained(): void {
    if (this.first.output.isCongested) return;
    clearInterval(this.drainCheck);
    this.drainCheck = undefined;
    if (this.readers.size === 0) this.pages.free();
  }
}
