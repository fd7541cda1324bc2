import type { Admission } from '../admission/admission.js';
import type { MemoryAmount, MemoryPool } from '../admission/memory-pool.js';
import { ON_SERVERLESS } from '../admission/serverless.js';
import type { Applicant, ClientFacts, Demand, Placement, Ticket } from '../admission/ticket.js';
import type { StatementRun } from '../catalog/activity.js';
import type { EngineValues } from '../config/engine-values.js';
import { type MemoryLimits, memoryLimitsOf } from '../config/memory-limits.js';
import type { Company, QueueWait } from '../reuse/job.js';
import { recordUndone } from './dry-run.js';
import type { Route } from './router.js';
import type { Task, Waiter } from './task.js';

export interface SlotHolder extends Waiter {
  readonly facts: ClientFacts;
  /** Others may be waiting for this client. */
  readonly mayHoldLocks: boolean;
  /** A server has begun its transaction or batch. */
  readonly isOnServer: boolean;
  engineValues(placement?: Placement): EngineValues;
  notify(message: string): void;
  /** Brackets a wait in a queue. */
  setQueued(queued: boolean): void;
}

/**
 * The queue slots of one client. A transaction keeps its first; others last until the client is answered. Its memory is
 * reserved with the first, and grows without a wait, since two clients could each hold what the other waits for.
 */
export class Slots implements Applicant {
  /** Set if the statement in hand may share a result. It holds for its first request only, not for a rerun's. */
  company: Company | undefined = undefined;
  /** The highest of the statements that it has been admitted for and not yet been answered. */
  memoryLimits: MemoryLimits | undefined = undefined;
  private readonly tickets: Ticket[] = [];
  private pool: MemoryPool | undefined = undefined;

  constructor(
    private readonly admission: Admission,
    private readonly holder: SlotHolder,
  ) {}

  get held(): boolean {
    return this.tickets.length > 0;
  }

  holdsAll(placements: readonly Placement[]): boolean {
    for (const placement of placements) if (!this.holds(placement)) return false;
    return this.limitsFor(placements) === this.memoryLimits;
  }

  /** Takes a slot in each queue, or throws the refusal. */
  *take({ placements, digest }: Pick<Route, 'placements' | 'digest'>, run: StatementRun): Task {
    const { company } = this;
    this.company = undefined;
    const inTransaction = this.holder.mayHoldLocks || this.held;
    // One order for all, or two messages could each hold the slot that the other waits for.
    const ordered = placements.length > 1 ? placements.toSorted(byQueue) : placements;
    const keptQueue = this.held ? undefined : placements[0]?.queue;
    const limits = this.limitsFor(placements);
    const memory = limits?.engine;
    const refusal = this.held && this.memory.refuseIfOversized(memory, this.holder.facts.warehouse);
    if (refusal) throw refusal;
    for (const placement of ordered) {
      if (this.holds(placement)) continue;
      const demand = this.demand(placement, digest ?? run.statement.digest, inTransaction, memory);
      let ticket = this.admission.request(placement, this, demand);
      if (ticket.state === 'waiting') {
        if (company) ticket = yield* company.wait(ticket, this.queueWait(placement, demand, run));
        else yield* this.wait(ticket, run);
      }
      if (ticket.error) {
        run.placement = placement;
        throw ticket.error;
      }
      if (ticket.wouldHave) recordUndone(this.admission.queueFor(placement).policy, run, ticket.wouldHave);
      if (placement.queue === keptQueue) this.keep(ticket);
      else this.tickets.push(ticket);
    }
    if (memory) this.tickets[0]?.reserve(memory.bytes);
    this.memoryLimits = limits;
  }

  *takeServerless(priority: number, run: StatementRun): Task {
    if (this.holds(ON_SERVERLESS)) return;
    const demand = this.demand(ON_SERVERLESS, run.statement.digest, this.holder.mayHoldLocks || this.held);
    const ticket = this.admission.serverless.request(priority, this, demand);
    if (ticket.state === 'waiting') yield* this.wait(ticket, run);
    if (ticket.error) throw ticket.error;
    this.tickets.push(ticket);
    if (run.placement) this.memoryLimits = this.limitsFor([run.placement]);
  }

  releaseLater(): void {
    this.memoryLimits = undefined;
    while (this.tickets.length > 1) this.tickets.pop()?.release();
  }

  releaseAll(): void {
    this.memoryLimits = undefined;
    while (this.tickets.length > 0) this.tickets.pop()?.release();
  }

  onDecided(): void {
    this.holder.wake();
  }

  onStillWaiting(message: string): void {
    this.holder.notify(message);
  }

  private get memory(): MemoryPool {
    this.pool ??= this.admission.warehouse(this.holder.facts.warehouse).scheduler.memory;
    return this.pool;
  }

  private limitsFor(placements: readonly Placement[]): MemoryLimits | undefined {
    const { budget } = this.memory;
    let highest = this.memoryLimits;
    if (!budget) return highest;
    for (const placement of placements) {
      const limits = memoryLimitsOf(this.holder.engineValues(placement), budget.isEmbedded);
      if (limits && (!highest || (limits.engine?.bytes ?? 0) > (highest.engine?.bytes ?? 0))) highest = limits;
    }
    return highest;
  }

  private holds({ warehouse, queue }: Placement): boolean {
    for (const { placement } of this.tickets) {
      if (placement.queue === queue && placement.warehouse === warehouse) return true;
    }
    return false;
  }

  private demand({ warehouse }: Placement, digest: string, inTransaction: boolean, memory?: MemoryAmount): Demand {
    const holdsSlot = this.held && this.tickets.some(({ placement }) => placement.warehouse === warehouse);
    return { user: this.holder.facts.user, digest, inTransaction, holdsSlot, memory };
  }

  private keep(ticket: Ticket): void {
    this.tickets[0]?.handOver(ticket);
    this.tickets.unshift(ticket);
  }

  private queueWait(placement: Placement, demand: Demand, run: StatementRun): QueueWait {
    return {
      wait: (ticket: Ticket): Task => this.wait(ticket, run),
      returnToHead: (): Ticket => this.admission.request(placement, this, { ...demand, returns: true }),
    };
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
