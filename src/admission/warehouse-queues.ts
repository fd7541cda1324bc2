import type { EngineValues } from '../config/engine-values.js';
import { readStoredValues } from '../config/session-properties.js';
import { Classifiers } from './classifiers.js';
import type { Clock } from './clock.js';
import { DEFAULT_QUEUE, type Definitions, type QueueDefinition, queuesOf, warehouseOf } from './definitions.js';
import { Door } from './door.js';
import { type ElasticPlan, extraSlotsAt } from './elastic-plan.js';
import { Limits } from './limits.js';
import type { Outbox } from './outbox.js';
import type { Peers } from './peers.js';
import { Policy } from './policy.js';
import { Queue } from './queue.js';
import { orInfinity } from './queue-properties.js';
import { Scheduler } from './scheduler.js';
import type { QueueGroup } from './shared-limits.js';
import { byWeight } from './sharing-rules.js';

const MINUTE_MS = 60_000;

/** The same object for as long as the queue exists. */
export interface LiveQueue {
  definition: QueueDefinition;
  policy: Policy;
  /** Undefined if it sets no engine property. */
  engine: EngineValues | undefined;
  readonly queue: Queue;
}

/** One warehouse's queues and classifiers, and the slots that they share. After a change the caller delivers the outbox. */
export class WarehouseQueues {
  readonly door: Door;
  readonly scheduler: Scheduler;
  classifiers: Classifiers;
  /** Some queue may run a statement elsewhere, or look at it first. */
  movesStatements = false;
  /** Has each engine property that some queue sets. */
  engineValues: EngineValues = {};
  private queues = new Map<string, LiveQueue>();
  private stopTimer: (() => void) | undefined;

  constructor(
    private readonly name: string,
    private readonly clock: Clock,
    private readonly outbox: Outbox,
    peers: Peers | undefined,
  ) {
    this.door = new Door(name, outbox);
    this.scheduler = new Scheduler(clock, byWeight, peers);
    this.classifiers = new Classifiers(name, []);
  }

  get group(): QueueGroup {
    const { name, scheduler, queues } = this;
    return { name, scheduler, queues: [...queues].map(([queueName, { queue }]) => [queueName, queue]) };
  }

  find(queue: string): LiveQueue | undefined {
    return this.queues.get(queue);
  }

  /** A statement whose queue was dropped after it was placed goes to the default. */
  findOrDefault(queue: string): LiveQueue {
    return this.queues.get(queue) ?? (this.queues.get(DEFAULT_QUEUE) as LiveQueue);
  }

  define(definitions: Definitions, configuredSlots: number): void {
    const { state, slots, elasticPlans } = warehouseOf(definitions, this.name);
    const queues = queuesOf(definitions, this.name);
    const names = new Set(queues.map(({ name }) => name));
    const before = this.queues;
    this.door.set(state);
    for (const [name, { queue }] of before) {
      if (state === 'suspended') queue.empty(this.door.refusal());
      else if (!names.has(name)) queue.empty('dropped');
    }
    this.resize(slots === undefined ? configuredSlots : orInfinity(slots), elasticPlans);
    this.queues = new Map(queues.map((each) => [each.name, this.update(before.get(each.name), each)]));
    this.scheduler.dispatch();
    this.classifiers = new Classifiers(this.name, queues);
    this.movesStatements = [...this.queues.values()].some(({ policy }) => !policy.isLax);
    this.engineValues = Object.assign({}, ...[...this.queues.values()].map(({ engine }) => engine));
  }

  private resize(slots: number, plans: readonly ElasticPlan[]): void {
    const date = this.clock.date();
    this.scheduler.slots.set(slots + extraSlotsAt(plans, date));
    this.stopTimer?.();
    if (plans.length === 0) return;
    // Looking each minute follows daylight saving, and a clock that is set.
    this.stopTimer = this.clock.after(MINUTE_MS - (date % MINUTE_MS), () => {
      this.resize(slots, plans);
      this.scheduler.dispatch();
      this.outbox.deliver();
    });
  }

  private update(live: LiveQueue | undefined, definition: QueueDefinition): LiveQueue {
    const { clock } = this;
    const { peers } = this.scheduler;
    if (!live) {
      const queue = new Queue(new Limits(definition), this.scheduler, clock, this.outbox);
      const engine = readStoredValues(definition.engine);
      return { definition, policy: new Policy(definition, clock, undefined, peers), engine, queue };
    }
    if (definition.properties !== live.definition.properties) {
      live.policy = new Policy(definition, clock, live.policy, peers);
      live.queue.configure(new Limits(definition));
    }
    if (definition.engine !== live.definition.engine) live.engine = readStoredValues(definition.engine);
    live.definition = definition;
    return live;
  }
}
