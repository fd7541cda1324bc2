import type { Clock } from '../admission/clock.js';
import type { Door } from '../admission/door.js';
import type { StatementRun } from '../catalog/activity.js';
import type { SlotHolder } from './slots.js';
import type { Task } from './task.js';

const NOTICE_AFTER_MS = 5000;

/** Where one client waits while its warehouse is paused. */
export class Doorway {
  isWaiting = false;

  constructor(
    private readonly door: Door,
    private readonly clock: Clock,
    private readonly holder: SlotHolder,
  ) {}

  get isOpen(): boolean {
    return this.door.state === 'running';
  }

  /** Throws if the warehouse is suspended. A pause lets the transactions that are on the server finish. */
  *pass(run: StatementRun | undefined): Task {
    if (this.door.state === 'paused' && !this.holder.isOnServer) yield* this.wait(run);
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
