import { expect, test } from 'vitest';
import { Payoff } from '../../src/postgres/plan-cache/payoff.js';

/** Runs one statement again and again, on a clock of its own. */
class Simulation {
  readonly payoff = new Payoff();
  now = 0;

  /** Gives how many of the runs were prepared. */
  run(runs: number, textMs: number, preparedMs: number): number {
    let prepared = 0;
    for (let run = 0; run < runs; run++) {
      if (this.payoff.isPromising(this.now)) {
        prepared++;
        this.runPrepared(preparedMs, `value ${this.now}`);
      } else {
        this.now += textMs;
        this.payoff.onText(textMs);
      }
    }
    return prepared;
  }

  runPrepared(ms: number, values: string, atOnce = 1): void {
    const since = this.now;
    this.now += ms;
    for (let run = 0; run < atOnce; run++) this.payoff.onPrepared(since, this.now, () => values);
  }

  shuns(values: string): boolean {
    return this.payoff.shuns(() => values, this.now);
  }
}

test('a statement that gains stays prepared, but for the runs that it is compared with', () => {
  const prepared = new Simulation().run(1000, 1, 0.3);
  expect(prepared).toBeGreaterThan(980);
  expect(prepared).toBeLessThan(990);
});

test.each([1.5, 10, 1000])('a plan that takes %d times as long costs little in all', (times) => {
  const simulation = new Simulation();
  simulation.run(200_000, 1, times);
  expect(simulation.now).toBeLessThan(220_000);
});

test('what a statement has saved does not pay for a bad plan for long', () => {
  const simulation = new Simulation();
  simulation.run(100_000, 1, 0.1);
  expect(simulation.run(1000, 1, 50)).toBeLessThan(15);
});

test('a text that has become quick is noticed', () => {
  const simulation = new Simulation();
  simulation.run(1000, 10, 9.5);
  expect(simulation.run(1000, 0.1, 9.5)).toBeLessThan(100);
});

test('neither a stall nor a rise in load stops a statement that gains', () => {
  const simulation = new Simulation();
  simulation.run(1000, 1, 0.3);
  simulation.runPrepared(500, 'held up', 20);
  expect(simulation.run(1000, 1, 0.3)).toBeGreaterThan(970);
  expect(simulation.shuns('held up')).toBe(false);
  expect(simulation.run(1000, 30, 10)).toBeGreaterThan(950);
});

test('a long statement is never prepared', () => {
  expect(new Simulation().run(100, 300, 1)).toBe(0);
});

test('values that were slow twice in a row are kept from the plan for a while', () => {
  const simulation = new Simulation();
  simulation.run(1000, 1, 0.3);
  for (const ms of [40, 0.3, 40]) simulation.runPrepared(ms, 'unlucky');
  for (const ms of [40, 40]) simulation.runPrepared(ms, 'slow');
  expect([simulation.shuns('slow'), simulation.shuns('unlucky')]).toEqual([true, false]);
  simulation.now += 20_000;
  expect(simulation.shuns('slow')).toBe(false);
});
