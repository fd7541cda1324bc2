import type { StatementFacts } from '../statement/plan.js';
import { Classifiers } from './classifiers.js';
import type { Clock } from './clock.js';
import { DEFAULT_QUEUE, type Definitions, emptyQueue, queuesOf } from './definitions.js';
import { Outbox } from './outbox.js';
import { Queue } from './queue.js';
import type { Rule } from './rule.js';
import type { Applicant, ClientFacts, Placement, Ticket } from './ticket.js';

interface Warehouse {
  readonly classifiers: Classifiers;
  readonly queues: ReadonlyMap<string, Queue>;
  readonly defaultQueue: Queue;
}

/** Decides which queue a statement belongs to, and when it may run. */
export class Admission {
  private definitions: Definitions = [];
  private readonly warehouses = new Map<string, Warehouse>();
  private readonly outbox: Outbox;

  /** `onFault` hears of an applicant that threw. The other applicants are still told. */
  constructor(
    private readonly clock: Clock,
    onFault: (error: unknown) => void,
  ) {
    this.outbox = new Outbox(onFault);
  }

  /** Equal placements are the same object until the definitions change. */
  place(facts: StatementFacts, client: ClientFacts, tags: readonly string[]): Placement {
    return this.warehouse(client.warehouse).classifiers.place(facts, client, tags);
  }

  /** `inTransaction`: the client already holds a transaction on the server. */
  request(placement: Placement, applicant: Applicant, inTransaction: boolean): Ticket {
    const { queues, defaultQueue } = this.warehouse(placement.warehouse);
    const queue = queues.get(placement.queue);
    if (queue) return queue.request(placement, applicant, inTransaction);
    // The queue was dropped after the statement was placed.
    const fallback = { warehouse: placement.warehouse, queue: DEFAULT_QUEUE, classifier: undefined };
    return defaultQueue.request(fallback, applicant, inTransaction);
  }

  /** Replaces all definitions. They apply to waiters at once; running statements keep their slots. */
  define(definitions: Definitions): void {
    this.definitions = definitions;
    for (const [name, before] of this.warehouses) {
      const after = this.build(name, before);
      for (const [queueName, queue] of before.queues) if (!after.queues.has(queueName)) queue.empty('dropped');
    }
    this.outbox.deliver();
  }

  /** Fails the queue's waiters. */
  clear(warehouse: string, queue: string): void {
    this.warehouse(warehouse).queues.get(queue)?.empty('cleared');
    this.outbox.deliver();
  }

  /** A warehouse's classifiers in the order of trial. */
  rules(warehouse: string): readonly Rule[] {
    return this.warehouse(warehouse).classifiers.rules;
  }

  /** The same object for as long as the queue exists. */
  queue(warehouse: string, name: string): Pick<Queue, 'activity'> | undefined {
    return this.warehouse(warehouse).queues.get(name);
  }

  private warehouse(name: string): Warehouse {
    return this.warehouses.get(name) ?? this.build(name, undefined);
  }

  private build(name: string, before: Warehouse | undefined): Warehouse {
    const definitions = queuesOf(this.definitions, name);
    const defaultQueue = before?.defaultQueue ?? new Queue(emptyQueue(name, DEFAULT_QUEUE), this.clock, this.outbox);
    const queues = new Map<string, Queue>();
    for (const definition of definitions) {
      const existing = definition.name === DEFAULT_QUEUE ? defaultQueue : before?.queues.get(definition.name);
      existing?.configure(definition);
      queues.set(definition.name, existing ?? new Queue(definition, this.clock, this.outbox));
    }
    const warehouse = { classifiers: new Classifiers(name, definitions), queues, defaultQueue };
    this.warehouses.set(name, warehouse);
    return warehouse;
  }
}
