import type { Outbox } from './outbox.js';
import { keyOf, type SharedLimit } from './peers.js';
import type { Queue } from './queue.js';
import type { Scheduler } from './scheduler.js';

/** Queues, by name, and the slots that they share. */
export interface QueueGroup {
  readonly name: string;
  readonly scheduler: Scheduler;
  readonly queues: Iterable<readonly [string, Queue]>;
}

/**
 * A waiter counts for a wider limit only once the narrower ones let it through: user, queue, slots. So no two gateways
 * each keep a lease that the other needs. Each limit is read when it is reached, after the ones before it were set.
 */
export function* sharedLimitsOf(group: QueueGroup, outbox: Outbox, now: number): Generator<SharedLimit> {
  const { name, scheduler } = group;
  let waiting = 0;
  let longestWaitMs = 0;
  for (const [queueName, queue] of group.queues) {
    if (queue.room.sharesCap) yield* capsOf([name, queueName], queue, now);
    const waitMs = now - (queue.room.next?.waitingSince ?? now);
    if (queue.slots.isShared) yield concurrencyOf([name, queueName], queue, waitMs);
    waiting += queue.startable;
    if (queue.startable > 0) longestWaitMs = Math.max(longestWaitMs, waitMs);
  }
  const { slots, running } = scheduler;
  if (!slots.isShared) return;
  yield {
    key: keyOf('slots', name),
    limit: slots.limit,
    allowed: slots.usable,
    running,
    waiting,
    longestWaitMs,
    allow(count: number): void {
      slots.allow(count);
      scheduler.dispatch();
      outbox.deliver();
    },
  };
}

function capsOf(names: readonly string[], queue: Queue, now: number): SharedLimit[] {
  return queue.room.loads().map(({ name, leased, running, waiting, waitingSince = now }) => ({
    key: keyOf('user', ...names, name),
    limit: queue.limits.perUser,
    allowed: leased,
    running,
    waiting,
    longestWaitMs: now - waitingSince,
    isFleeting: true,
    allow(count: number): void {
      queue.room.lease(name, count);
      queue.proceed();
    },
  }));
}

function concurrencyOf(names: readonly string[], queue: Queue, longestWaitMs: number): SharedLimit {
  const { slots, room, running } = queue;
  return {
    key: keyOf('queue', ...names),
    limit: slots.limit,
    allowed: slots.usable,
    running,
    waiting: room.newcomers.size + room.insiders.size,
    longestWaitMs,
    allow(count: number): void {
      slots.allow(count);
      queue.proceed();
    },
  };
}
