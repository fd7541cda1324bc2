import type { Clock } from '../admission/clock.js';
import type { Door } from '../admission/door.js';
import { NOTICE_AFTER_MS } from '../admission/ticket.js';
import type { StatementRun } from '../catalog/activity.js';
import type { StatementShape } from '../statement/shape.js';
import type { SlotHolder, Slots } from './slots.js';
import type { Task } from './task.js';

/** Where one client waits while its warehouse is paused. */
export class Doorway {
  isWaiting = false;

  constructor(
    private readonly door: Door,
    private readonly clock: Clock,
    private readonly holder: SlotHolder & { readonly slots: Slots },
  ) {}

  get isOpen(): boolean {
    return this.door.state === 'running';
  }

  /** A pause lets the transactions that are on the server finish. */
  get isHeld(): boolean {
    return this.door.state === 'paused' && !this.holder.isOnServer;
  }

  /**
   * Throws if the warehouse is suspended. A held client gives its slots back, and gets them again with `retake`:
   * an open transaction may need one to end, and serverless slots serve other warehouses too.
   */
  *pass(run: StatementRun | undefined, retake?: () => Task): Task {
    while (this.isHeld) {
      if (retake) this.holder.slots.releaseAll();
      yield* this.wait(run);
      if (retake && this.isOpen) yield* retake();
    }
    if (this.door.state === 'suspended') throw this.door.refusal();
  }

  private *wait(run: StatementRun | undefined): Task {
    const { door, clock, holder } = this;
    const since = clock.now();
    const stopWaiting = door.wakeOnChange(() => holder.wake());
    const stopTimer = clock.after(NOTICE_AFTER_MS, () =>
      holder.notify(`still waiting: warehouse ${door.warehouse} is paused`),
    );
    this.isWaiting = true;
    if (run) run.stage = 'paused';
    try {
      while (door.state === 'paused') {
        holder.throwIfCancelled();
        yield;
      }
    } finally {
      this.isWaiting = false;
      stopWaiting();
      stopTimer();
      if (run) run.queuedMs += clock.now() - since;
    }
    if (run) run.stage = 'planning';
  }
}

/** A suspended warehouse still takes such a statement. */
export function endsTransaction({ action }: StatementShape): boolean {
  return action.kind === 'commit' || action.kind === 'rollback';
}
