import type { Clock } from '../admission/clock.js';
import type { Policy } from '../admission/policy.js';
import type { Suspect } from '../admission/watch-list.js';
import type { StatementRun } from '../catalog/activity.js';
import type { GatewayError } from '../errors.js';
import { recordUndone } from './dry-run.js';

const FIRST_REPEAT_MS = 100;
const LONGEST_REPEAT_MS = 5000;

/** A statement whose time is limited. */
export interface Suspected {
  readonly policy: Policy;
  readonly run: StatementRun;
  readonly suspect: Suspect;
}

/** The same, on its server. */
export interface Guard extends Suspected {
  /** Settles when the request has been delivered. */
  cancel(): Promise<void>;
  /** The server had finished with it, so an error that follows changes nothing. */
  hasSucceeded?(): boolean;
  whyNotRerun(): string | undefined;
}

/** Times the statement that one client has on a server, and cancels it past its queue's threshold. */
export class Breaker {
  /** Its cancel may still arrive, until `reset`. */
  tripped: Guard | undefined = undefined;
  private timed: Guard | undefined;
  private isOverdue = false;
  private stopTimer: (() => void) | undefined;

  constructor(private readonly clock: Clock) {}

  start(guard: Guard): void {
    this.stopTimer?.();
    this.timed = guard;
    this.isOverdue = false;
    if (!guard.policy.isTimed) return;
    this.stopTimer = this.clock.after(guard.policy.thresholdMs, () => this.trip(guard));
  }

  /** `completed`: it ran to its end, which clears its digest if that was in time. */
  stop(guard: Guard, completed: boolean): void {
    if (this.timed !== guard) return;
    this.stopTimer?.();
    this.timed = this.stopTimer = undefined;
    if (completed && !this.isOverdue) guard.policy.onEndedInTime(guard.suspect);
  }

  /** Ends the timing of a statement that has not completed. No further cancel is sent. */
  halt(): void {
    if (this.timed) this.stop(this.timed, false);
  }

  /** Call when no cancel is on its way any more. */
  reset(): void {
    this.halt();
    this.tripped = undefined;
  }

  private trip(guard: Guard): void {
    const { policy, run, suspect } = guard;
    this.isOverdue = true;
    policy.onTripped(suspect);
    if (policy.isDryRun) {
      recordUndone(policy, run, 'killed');
      return;
    }
    this.tripped = guard;
    void this.cancel(guard, FIRST_REPEAT_MS);
  }

  /** A server drops a cancel that finds it between two messages, and a function can catch one. */
  private async cancel(guard: Guard, repeatMs: number): Promise<void> {
    await guard.cancel();
    if (this.timed !== guard) return;
    const next = Math.min(2 * repeatMs, LONGEST_REPEAT_MS);
    this.stopTimer = this.clock.after(repeatMs, () => void this.cancel(guard, next));
  }
}

/** Counts the statement as killed, and returns the error for its client. */
export function killed(guard: Guard): GatewayError {
  const { policy } = guard;
  const why = policy.rerunOn === undefined ? undefined : guard.whyNotRerun();
  policy.totals.killed++;
  return policy.cancellation(why && `it was not rerun, because ${why}`);
}
