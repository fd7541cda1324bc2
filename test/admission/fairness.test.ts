import { describe, expect, test } from 'vitest';
import { queue, setUp, states } from './support.js';

/** Queues of the given weights that share `slots`, and clients that ask again as soon as they are answered. */
function contest(slots: number, weights: Record<string, number>) {
  const world = setUp(...Object.entries(weights).map(([name, weight]) => queue(name, { weight })));
  const { admission, ask, clock } = world;
  world.resize(slots);
  const running = (name: string): number => admission.queue('w', name).queue.activity().running;
  const started = Object.fromEntries(Object.keys(weights).map((name) => [name, 0]));

  function client(name: string, ms: number): void {
    const onDecided = (ticket) => {
      started[name]++;
      clock.after(ms, () => {
        client(name, ms);
        ticket.release();
      });
    };
    const ticket = ask({ name, onDecided });
    if (ticket.state === 'running') onDecided(ticket);
  }

  return {
    ...world,
    running,
    started,
    crowd(name: string, ms: number): void {
      for (let count = 0; count < 2 * slots; count++) client(name, ms);
    },
    /** Each queue's mean number of slots. */
    slotsOver(ms: number): number[] {
      const totals = Object.keys(weights).map(() => 0);
      for (let elapsed = 0; elapsed < ms; elapsed++) {
        clock.advance(1);
        for (const [index, name] of Object.keys(weights).entries()) totals[index] += running(name);
      }
      return totals.map((total) => total / ms);
    },
  };
}

const about = (...values: number[]) => values.map((value) => expect.closeTo(value, 1));

describe('weights', () => {
  test('slots are shared by weight, however long the statements are', () => {
    const { crowd, slotsOver } = contest(8, { a: 1, b: 3, c: 4 });
    crowd('a', 170);
    crowd('b', 7);
    crowd('c', 31);
    slotsOver(500);
    expect(slotsOver(5000)).toEqual(about(1, 3, 4));
  });

  test('a slot that does not divide is shared in time', () => {
    const { crowd, slotsOver } = contest(1, { a: 1, b: 3 });
    crowd('a', 100);
    crowd('b', 40);
    expect(slotsOver(20_000)).toEqual(about(0.25, 0.75));
  });

  test('a new weight applies to those who already wait', () => {
    const { crowd, slotsOver, resize } = contest(4, { a: 1, b: 3 });
    crowd('a', 11);
    crowd('b', 13);
    slotsOver(1000);
    resize(4, { queues: [queue('a', { weight: 3 }), queue('b', { weight: 1 })] });
    expect(slotsOver(2000)).toEqual(about(3, 1));
  });

  test('an idle share is lent, and comes back as statements end', () => {
    const { ask, running } = contest(4, { a: 1, b: 3 });
    const borrowers = Array.from({ length: 8 }, () => ask({ name: 'a' }));
    expect(running('a')).toBe(4);
    for (let count = 0; count < 8; count++) ask({ name: 'b' });
    const shares = borrowers.slice(0, 4).map((ticket) => {
      ticket.release();
      return `${running('a')}:${running('b')}`;
    });
    expect(shares).toEqual(['3:1', '2:2', '1:3', '1:3']);
  });

  test('what a queue cannot use under its own limit goes to the others', () => {
    const { crowd, slotsOver, resize } = contest(8, { a: 1, b: 1, c: 1 });
    resize(8, { queues: [queue('a', { weight: 100, max_concurrency: 2 }), queue('b'), queue('c', { weight: 2 })] });
    crowd('a', 11);
    crowd('b', 13);
    crowd('c', 17);
    slotsOver(500);
    expect(slotsOver(5000)).toEqual(about(2, 2, 4));
  });

  test('borrowing leaves no debt, and idling no credit', () => {
    const { crowd, slotsOver, clock } = contest(1, { a: 1, b: 1 });
    crowd('a', 20);
    clock.advance(60_000);
    crowd('b', 20);
    expect(slotsOver(2000)).toEqual(about(0.5, 0.5));
  });

  test('the lightest queue still gets its turns', () => {
    const { crowd, clock, started } = contest(2, { heavy: 100, light: 1 });
    crowd('heavy', 10);
    crowd('light', 10);
    clock.advance(10_000);
    expect(started.light).toBeGreaterThanOrEqual(15);
    expect(started.light).toBeLessThanOrEqual(25);
  });

  test('a queue that held the slot for an hour waits ten seconds for the next', () => {
    const { ask, crowd, clock } = contest(1, { a: 1, b: 1 });
    const [long, next] = [ask({ name: 'a' }), ask({ name: 'a' })];
    crowd('b', 100);
    clock.advance(3_600_000);
    long.release();
    clock.advance(9000);
    expect(next.state).toBe('waiting');
    clock.advance(1100);
    expect(next.state).toBe('running');
  });
});

describe('max_concurrency_per_user', () => {
  test('others pass a user at the cap, whose own statements keep their order', () => {
    const { ask } = setUp(queue('q', { max_concurrency: 3, max_concurrency_per_user: 1 }));
    const tickets = ['ann', 'ann', 'ann', 'bob'].map((user) => ask({ user }));
    expect(states(tickets)).toBe('running waiting waiting running');
    tickets[3].release();
    tickets[0].release();
    expect(states(tickets)).toBe('released running waiting released');
  });

  test('a user with many waiters takes turns with the others', () => {
    const { ask } = setUp(queue('q', { max_concurrency: 1, max_concurrency_per_user: 1 }));
    const tickets = ['ann', 'ann', 'ann', 'bob'].map((user) => ask({ user }));
    tickets[0].release();
    expect(states(tickets)).toBe('released waiting waiting running');
  });

  test('a refusal names the cap', () => {
    const { ask } = setUp(queue('q', { max_concurrency_per_user: 1, max_queue_size: 0 }));
    ask();
    expect(ask().error.message).toContain('max_concurrency_per_user = 1');
  });
});

describe('max_rate_per_sec', () => {
  function limitedTo(rate: number) {
    const world = setUp(queue('q', { max_rate_per_sec: rate }));
    const overRate = () => {
      const { policy } = world.admission.queue('w', 'q');
      return policy.passesRate() ? undefined : policy.overRate();
    };
    const passing = (tries: number): number => Array.from({ length: tries }, overRate).filter((error) => !error).length;
    return { ...world, overRate, passing };
  }

  test("it lets one second's worth through at once, however long the pause", () => {
    const { passing, overRate, clock } = limitedTo(10);
    expect(passing(50)).toBe(10);
    expect(overRate()).toMatchObject({ sqlState: '53000', message: expect.stringContaining('max_rate_per_sec = 10') });
    clock.advance(300);
    expect(passing(50)).toBe(3);
    clock.advance(60_000);
    expect(passing(50)).toBe(10);
  });

  test('a client that keeps exactly to the rate is never refused', () => {
    const { passing, clock } = limitedTo(0.1);
    for (let count = 0; count < 100; count++) {
      expect(passing(1)).toBe(1);
      clock.advance(10_000);
    }
  });

  test('refused statements use nothing up', () => {
    const { passing, clock } = limitedTo(0.5);
    let passed = 0;
    for (; clock.time < 101_000; clock.advance(10)) passed += passing(1);
    expect(passed).toBe(51);
  });

  test('zero lets nothing through', () => {
    const { passing, clock } = limitedTo(0);
    clock.advance(60_000);
    expect(passing(5)).toBe(0);
  });

  test('a change of another property does not refill it', () => {
    const { passing, resize } = limitedTo(5);
    passing(5);
    resize(-1, { queues: [queue('q', { max_rate_per_sec: 5, weight: 2 })] });
    expect(passing(5)).toBe(0);
  });
});
