import { expect, test } from 'vitest';
import { Gate, type Pass } from '../../../src/hot-rows/gate.js';

test('lets through, in order, a full line of transactions that are each refused at once', () => {
  const order: number[] = [];
  let emptied = 0;
  const gate = new Gate(
    () => 1,
    () => emptied++,
  );
  const first = gate.enter({ wake: (): void => undefined });
  const indexes = Array.from({ length: 10_000 }, (_, index) => index);
  for (const index of indexes) {
    const pass: Pass = gate.enter({
      wake(): void {
        order.push(index);
        gate.leave(pass);
      },
    });
  }
  gate.leave(first);
  expect(order).toEqual(indexes);
  expect(emptied).toBe(1);
});
