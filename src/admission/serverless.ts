import { GatewayError } from '../errors.js';
import type { Clock } from './clock.js';
import { emptyQueue } from './definitions.js';
import { Limits } from './limits.js';
import type { Outbox } from './outbox.js';
import type { Peers } from './peers.js';
import { Queue, type QueueActivity } from './queue.js';
import { orNoLimit, SERVERLESS } from './queue-properties.js';
import { Scheduler } from './scheduler.js';
import type { QueueGroup } from './shared-limits.js';
import { heaviestFirst } from './sharing-rules.js';
import type { Applicant, Demand, Placement, Ticket } from './ticket.js';

export const PRIORITIES: readonly number[] = [1, 2, 3, 4, 5];

/** What a ticket for a serverless slot shows. No warehouse can have this name. */
export const ON_SERVERLESS: Placement = { warehouse: SERVERLESS, queue: SERVERLESS, classifier: undefined };

class ServerlessLimits extends Limits {
  constructor(
    priority: number,
    waitMs: number,
    private readonly scheduler: Scheduler,
  ) {
    const properties = { weight: priority, queue_timeout_ms: orNoLimit(waitMs) };
    super({ ...emptyQueue(SERVERLESS, SERVERLESS), properties });
  }

  override timedOut(): GatewayError {
    const cause = `(serverless.slots = ${this.scheduler.limit}, pool.wait-timeout = ${this.timeoutMs} ms)`;
    return new GatewayError('queue-timeout', `statement waited too long for a serverless slot ${cause}`);
  }

  override stillWaiting(): string {
    return `still waiting for a serverless slot, with priority ${this.weight} (serverless.slots = ${this.scheduler.limit})`;
  }
}

/** The serverless slots, which all warehouses share. The highest priority goes first, and then the earliest. */
export class Serverless {
  private readonly scheduler: Scheduler;
  private readonly queues: ReadonlyMap<number, Queue>;

  constructor(clock: Clock, outbox: Outbox, peers: Peers | undefined) {
    const scheduler = new Scheduler(clock, heaviestFirst, peers);
    const queueFor = (priority: number): Queue =>
      new Queue(new ServerlessLimits(priority, Infinity, scheduler), scheduler, clock, outbox);
    this.scheduler = scheduler;
    this.queues = new Map(PRIORITIES.map((priority) => [priority, queueFor(priority)]));
  }

  get group(): QueueGroup {
    const { scheduler, queues } = this;
    return { name: SERVERLESS, scheduler, queues: [...queues].map(([priority, queue]) => [String(priority), queue]) };
  }

  /** The caller delivers the outbox. */
  resize(slots: number, waitMs: number): void {
    this.scheduler.slots.set(slots);
    for (const [priority, queue] of this.queues)
      queue.configure(new ServerlessLimits(priority, waitMs, this.scheduler));
  }

  request(priority: number, applicant: Applicant, demand: Demand): Ticket {
    return (this.queues.get(priority) as Queue).request(ON_SERVERLESS, applicant, demand);
  }

  activity(priority: number): QueueActivity {
    return (this.queues.get(priority) as Queue).activity();
  }
}
