import type { StatementFacts } from '../statement/plan.js';
import type { Clock } from './clock.js';
import { DEFAULT_QUEUE, type Definitions, NO_DEFINITIONS, queuesOf } from './definitions.js';
import type { MemoryBudget } from './memory-pool.js';
import { Outbox } from './outbox.js';
import type { Peers, SharedLimit } from './peers.js';
import { Serverless } from './serverless.js';
import { sharedLimitsOf } from './shared-limits.js';
import type { Applicant, ClientFacts, Demand, Placement, Ticket } from './ticket.js';
import { type LiveQueue, WarehouseQueues } from './warehouse-queues.js';

/** What the configuration says. A limit that is switched off is `Infinity`. */
export interface Capacity {
  readonly warehouseSlots: ReadonlyMap<string, number>;
  readonly serverlessSlots: number;
  readonly serverlessWaitMs: number;
}

/** Decides which queue a statement belongs to, and when it may run. */
export class Admission {
  readonly serverless: Serverless;
  private definitions: Definitions = NO_DEFINITIONS;
  private configuredSlots: Capacity['warehouseSlots'] = new Map();
  private readonly warehouses = new Map<string, WarehouseQueues>();
  private readonly outbox: Outbox;

  /** `onFault` hears of an applicant that threw. The other applicants are still told. */
  constructor(
    readonly clock: Clock,
    onFault: (error: unknown) => void,
    private readonly peers?: Peers,
  ) {
    this.outbox = new Outbox(onFault);
    this.serverless = new Serverless(clock, this.outbox, peers);
  }

  /** Equal placements are the same object until the definitions change. */
  place(facts: StatementFacts, client: ClientFacts, tags: readonly string[]): Placement {
    return this.warehouse(client.warehouse).classifiers.place(facts, client, tags);
  }

  request(placement: Placement, applicant: Applicant, demand: Demand): Ticket {
    const { queue, definition } = this.queueFor(placement);
    const wasDropped = definition.name !== placement.queue;
    const fallback = wasDropped && { warehouse: placement.warehouse, queue: DEFAULT_QUEUE, classifier: undefined };
    return queue.request(fallback || placement, applicant, demand);
  }

  /** Replaces all definitions. They apply to waiters at once; running statements keep their slots. */
  define(definitions: Definitions): void {
    this.definitions = definitions;
    for (const [name, warehouse] of this.warehouses) warehouse.define(definitions, this.slotsOf(name));
    this.outbox.deliver();
  }

  resize({ warehouseSlots, serverlessSlots, serverlessWaitMs }: Capacity): void {
    this.configuredSlots = warehouseSlots;
    this.serverless.resize(serverlessSlots, serverlessWaitMs);
    this.define(this.definitions);
  }

  /** Running statements keep their reservations. A warehouse that is left out takes none. */
  setMemory(budgets: ReadonlyMap<string, MemoryBudget>): void {
    for (const name of new Set([...this.warehouses.keys(), ...budgets.keys()])) {
      const warehouse = this.warehouse(name);
      warehouse.scheduler.memory.budget = budgets.get(name);
      for (const queue of queuesOf(this.definitions, name)) warehouse.find(queue.name)?.queue.refuseOversized();
      warehouse.scheduler.dispatch();
    }
    this.outbox.deliver();
  }

  /** Fails the queue's waiters. */
  clear(warehouse: string, name: string): void {
    this.queue(warehouse, name)?.queue.empty('cleared');
    this.warehouse(warehouse).scheduler.dispatch();
    this.outbox.deliver();
  }

  queue(warehouse: string, name: string): LiveQueue | undefined {
    return this.warehouse(warehouse).find(name);
  }

  queueFor({ warehouse, queue }: Placement): LiveQueue {
    return this.warehouse(warehouse).findOrDefault(queue);
  }

  /** Always the same object for one name. */
  warehouse(name: string): WarehouseQueues {
    let warehouse = this.warehouses.get(name);
    if (!warehouse) {
      warehouse = new WarehouseQueues(name, this.clock, this.outbox, this.peers);
      warehouse.define(this.definitions, this.slotsOf(name));
      this.warehouses.set(name, warehouse);
    }
    return warehouse;
  }

  *sharedLimits(): Generator<SharedLimit> {
    for (const { group } of [...this.warehouses.values(), this.serverless]) {
      yield* sharedLimitsOf(group, this.outbox, this.clock.now());
    }
  }

  private slotsOf(warehouse: string): number {
    return this.configuredSlots.get(warehouse) ?? Number.POSITIVE_INFINITY;
  }
}
