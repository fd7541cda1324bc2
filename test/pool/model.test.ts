import { setImmediate as turn } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ConnectionBudget } from '../../src/pool/connection-budget.js';
import type { Lane, Loan } from '../../src/pool/loan.js';
import { Pool } from '../../src/pool/pool.js';

const POOLS = 3;
const LIMITS = { size: 2, waitTimeoutMs: Infinity, idleTimeoutMs: Infinity, maxLifetimeMs: Infinity };

/** The pool knows no protocol, so anything that can close will do. */
class Thing {
  usable = true;
  close!: () => void;
  readonly closed = new Promise<void>((resolve) => {
    this.close = () => {
      this.usable = false;
      resolve();
    };
  });
}

const pool = fc.nat(POOLS - 1);
const event = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.record({
      kind: fc.constant('ask'),
      pool,
      lane: fc.constantFrom<Lane>('ordinary', 'point', 'reserve'),
    }),
  },
  { weight: 4, arbitrary: fc.record({ kind: fc.constant('give back'), which: fc.nat() }) },
  fc.record({ kind: fc.constant('lose'), which: fc.nat() }),
  fc.record({ kind: fc.constant('retire'), pool }),
  { weight: 3, arbitrary: fc.record({ kind: fc.constant('wait') }) },
);

test('under random use no limit is passed, no connection is shared and no waiter is forgotten', async () => {
  const events = fc.array(event, { maxLength: 80, size: 'max' });
  const property = fc.asyncProperty(fc.integer({ min: 1, max: 12 }), events, async (limit, story) => {
    const budget = new ConnectionBudget(() => limit);
    const things: Thing[] = [];
    const connect = async () => things[things.push(new Thing()) - 1];
    const pools = Array.from(
      { length: POOLS },
      () => new Pool({ warehouse: 'w', budget, limits: () => LIMITS, connect }),
    );
    let loans: { from: Pool<Thing>; loan: Loan<Thing> }[] = [];
    const giveBack = (chosen: typeof loans) => {
      loans = loans.filter((each) => !chosen.includes(each));
      for (const { from, loan } of chosen) from.release(loan);
    };
    const served = () => loans.filter(({ loan }) => loan.connection);
    const check = () => {
      expect(things.filter((thing) => thing.usable).length).toBeLessThanOrEqual(limit);
      expect(new Set(served().map(({ loan }) => loan.connection)).size).toBe(served().length);
      for (const each of pools) {
        const ordinary = served().filter(({ from, loan }) => from === each && loan.lane === 'ordinary');
        expect(ordinary.length).toBeLessThanOrEqual(LIMITS.size);
      }
    };

    for (const next of story) {
      if (next.kind === 'ask') {
        const from = pools[next.pool];
        loans.push({ from, loan: from.request(next.lane, { prefers: () => false, wake() {} }) });
      } else if (next.kind === 'give back') {
        giveBack(loans.filter((_, index) => index === next.which % loans.length));
      } else if (next.kind === 'lose') {
        things[next.which % things.length]?.close();
      } else if (next.kind === 'retire') {
        pools[next.pool].retireAll();
      } else {
        await turn();
      }
      check();
    }
    while (loans.length > 0) {
      await turn();
      check();
      expect(served()).not.toEqual([]);
      giveBack(served());
    }
    for (const each of pools) each.close();
    await turn();
    expect(things.filter((thing) => thing.usable)).toEqual([]);
  });
  await fc.assert(property, { seed: 7, numRuns: 300 });
});
