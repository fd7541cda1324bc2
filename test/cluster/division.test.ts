import fc from 'fast-check';
import { expect, test } from 'vitest';
import { divide, shareOf } from '../../src/cluster/division.js';

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const wish = fc.record({ wants: fc.nat(40), waitingSince: fc.option(fc.nat(5), { nil: undefined }) });

test('a division wastes nothing, exceeds nothing, and is even among those who want more', () => {
  fc.assert(
    fc.property(fc.nat(60), fc.array(wish, { maxLength: 8 }), (limit, wishes) => {
      const parts = divide(limit, wishes);
      expect(sum(parts)).toBe(Math.min(limit, sum(wishes.map(({ wants }) => wants))));
      for (const [index, { wants }] of wishes.entries()) {
        expect(parts[index]).toBeLessThanOrEqual(wants);
        if (parts[index] < wants) expect(Math.max(...parts)).toBeLessThanOrEqual(parts[index] + 1);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('a slot that does not divide goes to the earliest waiter', () => {
  const wishes = [{ wants: 1 }, { wants: 1, waitingSince: 9 }, { wants: 1, waitingSince: 8 }];
  expect(divide(1, wishes)).toEqual([0, 0, 1]);
});

test('the shares add up to the limit, unless there are more gateways than slots', () => {
  const shares = (limit, size) => Array.from({ length: size }, (_, rank) => shareOf(limit, { rank, size }));
  expect([shares(3, 2), shares(10, 4), shares(1, 2), shares(0, 2)]).toEqual([
    [2, 1],
    [3, 3, 2, 2],
    [1, 1],
    [0, 0],
  ]);
});
