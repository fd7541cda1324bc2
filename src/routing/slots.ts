import type { Admission } from '../admission/admission.js';
import type { Applicant, Placement, Ticket } from '../admission/ticket.js';
import type { StatementRun } from '../catalog/activity.js';
import type { Task, Waiter } from './task.js';

export interface SlotHolder extends Waiter {
  notify(message: string): void;
  /** Brackets a wait in a queue. */
  setQueued(queued: boolean): void;
}

/** The queue slots of one client. A transaction keeps its first; others last until the client is answered. */
export class Slots implements Applicant {
  private readonly tickets: Ticket[] = [];

  constructor(
    private readonly admission: Admission,
    private readonly holder: SlotHolder,
  ) {}

  get held(): boolean {
    return this.tickets.length > 0;
  }

  holdsAll(placements: readonly Placement[]): boolean {
    for (const placement of placements) if (!this.holds(placement)) return false;
    return true;
  }

  holds(placement: Placement): boolean {
    for (const ticket of this.tickets) if (ticket.placement.queue === placement.queue) return true;
    return false;
  }

  /** Takes a slot in each queue, or throws the refusal. `mayHoldLocks`: others may be waiting for this client. */
  *take(placements: readonly Placement[], mayHoldLocks: boolean, run: StatementRun): Task {
    const inTransaction = mayHoldLocks || this.held;
    // One order for all, or two messages could each hold the slot that the other waits for.
    const ordered = placements.length > 1 ? placements.toSorted(byQueue) : placements;
    const keptQueue = this.held ? undefined : placements[0]?.queue;
    for (const placement of ordered) {
      if (this.holds(placement)) continue;
      const ticket = this.admission.request(placement, this, inTransaction);
      if (ticket.state === 'waiting') yield* this.wait(ticket, run);
      if (ticket.error) {
        run.placement = placement;
        throw ticket.error;
      }
      if (placement.queue === keptQueue) this.tickets.unshift(ticket);
      else this.tickets.push(ticket);
    }
  }

  releaseLater(): void {
    while (this.tickets.length > 1) this.tickets.pop()?.release();
  }

  releaseAll(): void {
    while (this.tickets.length > 0) this.tickets.pop()?.release();
  }

  onDecided(): void {
    this.holder.wake();
  }

  onStillWaiting(message: string): void {
    this.holder.notify(message);
  }

  private *wait(ticket: Ticket, run: StatementRun): Task {
    const since = performance.now();
    let decided = false;
    run.stage = 'queued';
    this.holder.setQueued(true);
    try {
      while (ticket.state === 'waiting') {
        this.holder.throwIfCancelled();
        yield;
      }
      decided = true;
    } finally {
      run.queuedMs += performance.now() - since;
      this.holder.setQueued(false);
      if (!decided) ticket.release();
    }
  }
}

function byQueue(one: Placement, other: Placement): number {
  return one.queue < other.queue ? -1 : Number(one.queue > other.queue);
}
