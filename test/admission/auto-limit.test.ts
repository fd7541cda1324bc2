import { describe, expect, test } from 'vitest';
import { seeded, simulate } from './simulated-server.js';
import { queue, setUp, states } from './support.js';

const PLENTY = 1000;

/** Each takes about 100 ms on average. */
const STATEMENTS = {
  'even statements': (random) => ({ digest: 'd', ms: 90 + 20 * random() }),
  'one digest of widely varying length': (random) => ({ digest: 'd', ms: -100 * Math.log(random()) }),
  'short and long digests': (random) => {
    const ms = [3, 30, 270][Math.floor(3 * random())];
    return { digest: `d${ms}`, ms: ms * (0.8 + 0.4 * random()) };
  },
  'statements that never repeat': (random) => ({ digest: `d${random()}`, ms: 30 + 140 * random() }),
};

function workload(cores: number, statement = STATEMENTS['even statements'], clients = 32) {
  const random = seeded(1);
  return { cores, clients, next: () => statement(random) };
}

describe.each(Object.entries(STATEMENTS))('with %s', (_, statement) => {
  test.each([1, 8])('a server of %i cores is kept busy, and little more', (cores) => {
    const { run } = simulate(workload(cores, statement));
    run(20);
    const { running, throughput } = run(60);
    expect(running).toBeLessThan(1.5 * cores + 1);
    expect(throughput).toBeGreaterThan(0.75);
  });

  test('statements that only wait are not held back', () => {
    const { run } = simulate(workload(PLENTY, statement));
    run(10);
    expect(run(40).throughput).toBeGreaterThan(0.85);
  });
});

test('the limit follows a server that loses cores and gets them back', () => {
  const server = workload(16);
  const { run } = simulate(server);
  run(10);
  server.cores = 2;
  run(15);
  expect(run(10).running).toBeLessThan(4);
  server.cores = 16;
  run(40);
  expect(run(10).throughput).toBeGreaterThan(0.9);
});

test('a limit that was never reached comes down when the server fills up', () => {
  const server = workload(PLENTY, undefined, 20);
  const { run, activity } = simulate(server);
  run(10);
  expect(activity().concurrency).toBeGreaterThan(20);
  server.cores = 2;
  run(15);
  expect(run(10).running).toBeLessThan(4);
});

test('statements that became slower for another reason are not held back', () => {
  let ms = 50;
  const { run } = simulate(workload(PLENTY, () => ({ digest: 'd', ms })));
  run(10);
  ms = 200;
  run(5);
  expect(run(10).throughput).toBeGreaterThan(0.9);
});

test('the limit does not grow while nobody waits', () => {
  const { run, activity } = simulate(workload(PLENTY, undefined, 1));
  run(60);
  expect(activity().concurrency).toBe(1);
});

test('statements too short for the clock leave the limit a number', () => {
  const { admission, ask, clock } = setUp(queue('q', { max_concurrency: 'auto' }));
  for (let count = 0; count < 1000; count++) {
    for (const ticket of [ask(), ask(), ask()]) ticket.release();
    clock.advance(50);
  }
  expect(admission.queue('w', 'q').queue.activity().concurrency).toBeGreaterThanOrEqual(1);
});

test('when nothing ends, one more is let in, each time after twice as long', () => {
  const { ask, clock } = setUp(queue('q', { max_concurrency: 'auto' }));
  const tickets = [ask(), ask(), ask()];
  clock.advance(1999);
  expect(states(tickets)).toBe('running waiting waiting');
  clock.advance(4000);
  expect(states(tickets)).toBe('running running waiting');
  clock.advance(1);
  expect(states(tickets)).toBe('running running running');
  expect(clock.timers.size).toBe(0);
});
