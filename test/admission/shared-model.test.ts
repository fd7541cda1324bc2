import { strict as assert } from 'node:assert';
import fc from 'fast-check';
import { test } from 'vitest';
import { PRIORITIES } from '../../src/admission/serverless.js';
import { queue, setUp } from './support.js';

const NAMES = ['a', 'b', 'c'];
const bound = (value) => (value === -1 ? Number.POSITIVE_INFINITY : value);

const name = fc.constantFrom(...NAMES);
const slots = fc.constantFrom(-1, 0, 1, 2, 3, 5);
const properties = fc.record({
  max_concurrency: fc.constantFrom(-1, 0, 1, 2, 3, 'auto', 'auto'),
  max_concurrency_per_user: fc.constantFrom(-1, -1, 0, 1, 1, 2),
  max_queue_size: fc.constantFrom(-1, -1, -1, 0, 3),
  queue_timeout_ms: fc.constantFrom(-1, -1, 300, 7000),
  weight: fc.constantFrom(1, 2, 7, 10_000),
  dry_run: fc.constantFrom(false, false, false, false, true),
});
const arrival = fc.record({
  name,
  user: fc.constantFrom('ann', 'bob', 'cy'),
  priority: fc.constantFrom(0, 0, 0, 0, 0, 0, 0, 1, 3, 5),
  inTransaction: fc.constantFrom(false, false, false, true),
});
const step = fc.oneof(
  { weight: 12, arbitrary: fc.record({ arrive: arrival }) },
  { weight: 4, arbitrary: fc.record({ follow: fc.nat(), name, inTransaction: fc.boolean(), inherits: fc.boolean() }) },
  { weight: 6, arbitrary: fc.record({ finish: fc.nat(), keepsFirst: fc.boolean() }) },
  { weight: 2, arbitrary: fc.record({ cancel: fc.nat() }) },
  { weight: 4, arbitrary: fc.record({ advance: fc.constantFrom(1, 150, 299, 700, 5000) }) },
  { weight: 2, arbitrary: fc.record({ redefine: name, properties }) },
  { weight: 1, arbitrary: fc.record({ slots, serverlessSlots: fc.integer({ min: 1, max: 3 }) }) },
  { weight: 1, arbitrary: fc.record({ clear: name }) },
);

/** Clients that take tickets as sessions do, and what must hold for them after every step. */
class Model {
  private readonly world = setUp();
  /** Each is a list of one client's requests. Only the last may wait. */
  private readonly clients = [];
  private serverlessSlots = 2;
  private requests = 0;

  constructor(
    private readonly properties,
    private slots,
  ) {
    this.define();
  }

  take(step): void {
    const { admission, clock } = this.world;
    const before = this.inState('running');
    const pick = (clients, number) => clients[number % clients.length];
    const active = (state) => this.clients.filter((requests) => requests.at(-1).ticket.state === state);
    if ('arrive' in step) this.clients.push([this.ask({ ...step.arrive, holdsSlot: false })]);
    else if ('follow' in step) this.follow(pick(active('running'), step.follow), step);
    else if ('finish' in step)
      this.leave(pick([...active('running'), ...active('refused')], step.finish), step.keepsFirst);
    else if ('cancel' in step) this.leave(pick(active('waiting'), step.cancel));
    else if ('advance' in step) clock.advance(step.advance);
    else if ('clear' in step) admission.clear('w', step.clear);
    else {
      if ('redefine' in step) this.properties[step.redefine] = step.properties;
      else ({ slots: this.slots, serverlessSlots: this.serverlessSlots } = step);
      this.define();
    }
    clock.advance(0);
    this.handOver();
    this.checkCounts();
    this.checkLimits(before.filter(({ ticket }) => ticket.state === 'running'));
    for (const waiter of this.inState('waiting')) this.checkMustWait(waiter);
  }

  end(): void {
    for (const client of [...this.clients]) this.leave(client);
    this.checkCounts();
    assert.deepEqual([this.world.clock.timers.size, this.world.faults], [0, []]);
    // A slot that leaked on serverless shows only by its absence.
    for (let count = 0; count < this.serverlessSlots; count++) {
      assert.equal(this.world.ask({ priority: 1 }).state, 'running');
    }
  }

  private define(): void {
    const { serverlessSlots, world } = this;
    world.admission.resize({ warehouseSlots: new Map(), serverlessSlots, serverlessWaitMs: 7000 });
    world.resize(this.slots, { queues: NAMES.map((name) => queue(name, this.properties[name])) });
  }

  private ask(demand) {
    const ticket = this.world.ask(demand);
    assert.deepEqual(ticket.heard, []);
    const name = demand.priority ? undefined : demand.name;
    return {
      ...demand,
      name,
      ticket,
      order: this.requests++,
      since: this.world.clock.time,
      waited: ticket.state === 'waiting',
    };
  }

  /** A later statement of a transaction, or of one message, that matches another queue. */
  private follow(client, { name, inTransaction, inherits }): void {
    if (!client || client.some((request) => request.priority || request.name === name)) return;
    client.push({ ...this.ask({ name, user: client[0].user, inTransaction, holdsSlot: true }), inherits });
  }

  private handOver(): void {
    for (const client of this.clients) {
      const heir = client.at(-1);
      if (!heir.inherits || heir.ticket.state !== 'running') continue;
      client[0].ticket.handOver(heir.ticket);
      heir.inherits = false;
      client.unshift(client.pop());
    }
  }

  /** A client gives back its later tickets first. With `keepsFirst` its transaction goes on. */
  private leave(client, keepsFirst = false): void {
    if (!client) return;
    const kept = keepsFirst && client.length > 1 ? 1 : 0;
    while (client.length > kept) client.pop().ticket.release();
    if (kept === 0) this.clients.splice(this.clients.indexOf(client), 1);
  }

  private inState(state) {
    return this.clients.flat().filter(({ ticket }) => ticket.state === state);
  }

  private slotsInUse(): number {
    return this.clients.filter(([first]) => first.name && first.ticket.state === 'running').length;
  }

  private activity({ name, priority }) {
    const { admission } = this.world;
    return priority ? admission.serverless.activity(priority) : admission.queue('w', name).queue.activity();
  }

  private checkCounts(): void {
    const [running, waiting] = [this.inState('running'), this.inState('waiting')];
    for (const line of [
      ...NAMES.map((name) => ({ name, priority: 0 })),
      ...PRIORITIES.map((priority) => ({ priority })),
    ]) {
      const activity = this.activity(line);
      const count = (requests) => requests.filter(sameQueue(line)).length;
      assert.deepEqual([activity.running, activity.waiting], [count(running), count(waiting)]);
    }
    assert.equal(this.world.admission.warehouse('w').scheduler.running, this.slotsInUse());
    for (const { ticket, waited } of [...running, ...this.inState('refused')]) {
      assert.equal(ticket.heard.filter((word) => word === ticket.state).length, waited ? 1 : 0);
    }
  }

  /** What ran before may be over a limit that has since been lowered. */
  private checkLimits(ranBefore): void {
    const started = this.inState('running').filter((request) => !ranBefore.includes(request));
    const regular = started.filter((request) => !this.isOverdue(request));
    const counted = [...ranBefore, ...regular];
    for (const request of regular) {
      if (request.priority) {
        assert(counted.filter(({ priority }) => priority).length <= this.serverlessSlots, 'serverless.slots');
        assert(
          this.inState('waiting').every(({ priority = 0 }) => priority <= request.priority),
          'priority',
        );
        continue;
      }
      const overdue = started.filter((other) => other.name && !other.holdsSlot && this.isOverdue(other)).length;
      if (!request.holdsSlot) assert(this.slotsInUse() - overdue <= bound(this.slots), 'warehouse slots');
      const limits = this.properties[request.name];
      if (limits.dry_run) continue;
      const fellows = counted.filter(sameQueue(request));
      assert(fellows.length <= this.activity(request).concurrency, 'max_concurrency');
      assert(fellows.filter(sameUser(request)).length <= bound(limits.max_concurrency_per_user), 'per user');
    }
  }

  /** The documented overrun: a client that others may be waiting for has waited its second. */
  private isOverdue(request): boolean {
    const { inTransaction, holdsSlot, ticket, waited } = request;
    return (inTransaction || holdsSlot) && waited && ticket.waitedMs >= Math.min(1000, this.timeoutMs(request));
  }

  private timeoutMs({ name }): number {
    if (!name) return 7000;
    return this.properties[name].dry_run ? Number.POSITIVE_INFINITY : bound(this.properties[name].queue_timeout_ms);
  }

  private checkMustWait(waiter): void {
    const running = this.inState('running');
    const waitedMs = this.world.clock.time - waiter.since;
    assert(waitedMs < Math.min(this.timeoutMs(waiter), waiter.inTransaction ? 1000 : Infinity), 'waits too long');
    assert.equal(waiter.ticket.heard.length, waitedMs >= 5000 ? 1 : 0);
    if (waiter.priority) {
      assert(running.filter(({ priority }) => priority).length >= this.serverlessSlots, 'forgotten on serverless');
      return;
    }
    const limits = this.properties[waiter.name];
    const fellows = running.filter(sameQueue(waiter));
    const waiters = this.inState('waiting').filter(sameQueue(waiter));
    // A user's earlier waiters count against the cap, so that the user's statements keep their order.
    const ahead = waiters.filter((other) => other.order < waiter.order);
    const isAtCap = [...fellows, ...ahead].filter(sameUser(waiter)).length >= bound(limits.max_concurrency_per_user);
    const queueHolds = !limits.dry_run && (isAtCap || fellows.length >= this.activity(waiter).concurrency);
    const warehouseHolds = !waiter.holdsSlot && this.slotsInUse() >= bound(this.slots);
    assert(queueHolds || warehouseHolds, 'forgotten');
    if (limits.dry_run) return;
    assert(waiters.filter(({ inTransaction }) => !inTransaction).length <= bound(limits.max_queue_size), 'size');
  }
}

const sameQueue = (one) => (other) => one.name === other.name && (one.priority ?? 0) === (other.priority ?? 0);
const sameUser = (one) => (other) => one.user === other.user;

test('with shared slots no limit is exceeded, no slot leaks and no waiter is forgotten', () => {
  const queues = fc.record({ a: properties, b: properties, c: properties });
  const story = fc.property(queues, slots, fc.array(step, { maxLength: 150, size: 'max' }), (queues, slots, steps) => {
    const model = new Model({ ...queues }, slots);
    for (const step of steps) model.take(step);
    model.end();
  });
  fc.assert(story, { seed: 3, numRuns: 200 });
});
