import { expect, test } from 'vitest';
import { Payoff } from '../../src/postgres/plan-cache/payoff.js';

/** Runs a statement on a clock of its own, and gives how many runs were prepared and what they all took. */
function simulate(payoff: Payoff, runs: number, textMs: number, preparedMs: number): { prepared: number; ms: number } {
  let prepared = 0;
  let ms = 0;
  for (let run = 0; run < runs; run++) {
    if (payoff.isPromising(ms)) {
      prepared++;
      ms += preparedMs;
      payoff.onPrepared(preparedMs, ms, () => `value ${run}`);
    } else {
      ms += textMs;
      payoff.onText(textMs);
    }
  }
  return { prepared, ms };
}

test('a statement that gains stays prepared, but for the runs that it is compared with', () => {
  const { prepared } = simulate(new Payoff(), 1000, 1, 0.3);
  expect(prepared).toBeGreaterThan(980);
  expect(prepared).toBeLessThan(990);
});

test.each([1.5, 10, 1000])('a plan that takes %d times as long costs little in all', (times) => {
  expect(simulate(new Payoff(), 100_000, 1, times).ms).toBeLessThan(110_000);
});

test('what a statement has saved does not pay for a bad plan for long', () => {
  const payoff = new Payoff();
  simulate(payoff, 100_000, 1, 0.1);
  expect(simulate(payoff, 1000, 1, 50).prepared).toBeLessThan(10);
});

test('a text that has become quick is noticed', () => {
  const payoff = new Payoff();
  simulate(payoff, 1000, 10, 9.5);
  expect(simulate(payoff, 1000, 0.1, 9.5).prepared).toBeLessThan(100);
});

test('a long statement is never prepared', () => {
  expect(simulate(new Payoff(), 100, 300, 1).prepared).toBe(0);
});

test('only the values that were slow are kept from the plan', () => {
  const payoff = new Payoff();
  simulate(payoff, 1000, 1, 0.3);
  expect(payoff.onPrepared(40, 0, () => 'slow')).toBe(true);
  expect([payoff.shuns('slow'), payoff.shuns('value 9')]).toEqual([true, false]);
});
