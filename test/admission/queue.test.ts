import { expect, test } from 'vitest';
import { NO_DEFINITIONS } from '../../src/admission/definitions.js';
import { queue, setUp, states } from './support.js';

test('runs up to the limit, queues up to the size, refuses the rest and admits in order', () => {
  const { ask, clock } = setUp(queue('q', { max_concurrency: 2, max_queue_size: 2 }));
  const tickets = [ask(), ask(), ask(), ask(), ask()];
  expect(states(tickets)).toBe('running running waiting waiting refused');
  expect(tickets[4].error).toMatchObject({
    sqlState: '53000',
    message: 'query queue w.q is full (max_concurrency = 2, max_queue_size = 2)',
  });
  clock.advance(30);
  tickets[0].release();
  tickets[0].release();
  expect(states(tickets)).toBe('released running running waiting refused');
  expect(tickets.map((ticket) => ticket.heard)).toEqual([[], [], ['running'], [], []]);
  expect(tickets[2].waitedMs).toBe(30);
});

test('a waiter gets one notice after five seconds, then times out', () => {
  const { ask, clock } = setUp(queue('q', { max_concurrency: 0, queue_timeout_ms: 20_000 }));
  const ticket = ask();
  clock.advance(4999);
  expect(ticket.heard).toEqual([]);
  clock.advance(15_000);
  expect(ticket.heard).toEqual(['still waiting in query queue w.q: 0 running, 1 waiting (max_concurrency = 0)']);
  clock.advance(1);
  expect(ticket.error).toMatchObject({ sqlState: '57014', message: expect.stringContaining('timeout_ms = 20000') });
});

test('changes apply to waiters at once', () => {
  const { admission, ask, clock } = setUp(queue('q', { max_concurrency: 0 }));
  const old = [ask(), ask()];
  clock.advance(100);
  const young = [ask(), ask(), ask()];
  admission.define({
    ...NO_DEFINITIONS,
    queues: [queue('q', { max_concurrency: 1, queue_timeout_ms: 50, max_queue_size: 2 })],
  });
  expect(states([...old, ...young])).toBe('running refused waiting waiting refused');
  expect([old[1].error.reason, young[2].error.reason]).toEqual(['queue-timeout', 'queue-full']);
  admission.clear('w', 'q');
  expect(young[0].error.message).toContain('w.q was cleared');
  const last = ask();
  admission.define({ ...NO_DEFINITIONS, queues: [] });
  expect(last.error.message).toContain('w.q was dropped');
  expect(ask().placement.queue).toBe('default_queue');
  expect(clock.timers.size).toBe(0);
});

test('an open transaction waits a second and then runs over the limit, except in a block list', () => {
  const { admission, ask, clock } = setUp(queue('q', { max_concurrency: 1, max_queue_size: 0 }));
  ask();
  const ticket = ask({ inTransaction: true });
  clock.advance(999);
  expect(ticket.state).toBe('waiting');
  clock.advance(1);
  expect(admission.queue('w', 'q').queue.activity()).toMatchObject({ running: 2, totals: { overLimit: 1 } });
  const waiter = ask({ inTransaction: true });
  admission.define({ ...NO_DEFINITIONS, queues: [queue('q', { max_concurrency: 0, max_queue_size: 0 })] });
  expect(states([waiter, ask({ inTransaction: true })])).toBe('refused refused');
  expect(waiter.error.message).toContain('blocks this statement');
});

test('a long chain of releases does not recurse, and survives an applicant that throws', () => {
  const { admission, ask, faults } = setUp(queue('q', { max_concurrency: 1 }));
  const first = ask();
  const onDecided = (ticket) => ticket.release();
  ask({
    onDecided(ticket) {
      ticket.release();
      throw new Error('broken applicant');
    },
  });
  for (let i = 0; i < 50_000; i++) ask({ onDecided });
  first.release();
  expect(admission.queue('w', 'q').queue.activity()).toMatchObject({
    running: 0,
    waiting: 0,
    totals: { admitted: 50_002 },
  });
  expect(faults).toHaveLength(1);
});

test('a released ticket hears no more, even if it was already decided', () => {
  const { admission, ask } = setUp(queue('q', { max_concurrency: 0 }));
  ask({ onDecided: () => second.release() });
  const second = ask();
  admission.define({ ...NO_DEFINITIONS, queues: [queue('q')] });
  expect(second.heard).toEqual([]);
  expect(admission.queue('w', 'q').queue.activity().running).toBe(1);
});
