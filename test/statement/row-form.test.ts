import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readAmount, showAmount, subtract } from '../../src/hot-rows/amount.js';
import { isPlainTime } from '../../src/hot-rows/plain-time.js';
import { Sum } from '../../src/hot-rows/sum.js';
import { rowFormIn } from '../../src/postgres/dialect/row-form.js';
import { eachToken, sourceOf } from '../../src/postgres/dialect/tokens.js';

const SEEDED = { seed: 5, numRuns: 500 };
const formOf = (sql: string) => rowFormIn([...eachToken(sourceOf(sql))]);

/** A sum of `n` and one number, written in any of the ways that are recognised, and what it adds. */
const sums = fc
  .record({
    amount: fc.integer({ min: 1, max: 99 }),
    signs: fc.array(fc.constantFrom('-', '+'), { maxLength: 3 }),
    operator: fc.constantFrom('+', '-', 'reversed'),
    column: fc.constantFrom('n', '"n"', 't.n', '(N)', 'coalesce(n, 0)'),
    cast: fc.constantFrom('#', '(#)', '#::int', 'CAST(# AS bigint)'),
  })
  .map(({ amount, signs, operator, column, cast }) => {
    const value = signs.reduce((inner, sign) => `${sign} (${inner})`, cast.replace('#', `${amount}`));
    const minuses = [...signs, operator].filter((sign) => sign === '-').length;
    return {
      sql: operator === 'reversed' ? `(${value}) + ${column}` : `${column} ${operator} ${value}`,
      isNegative: minuses % 2 === 1,
    };
  });

describe('the form of a row statement', () => {
  test('has the sign of every spelling of a sum', () => {
    fc.assert(
      fc.property(sums, ({ sql, isNegative }) => {
        const { counters, obstacle } = formOf(`UPDATE t SET n = ${sql} WHERE id = 1`).increment;
        expect([obstacle, counters[0].delta.negated]).toEqual([undefined, isNegative]);
      }),
      SEEDED,
    );
  });

  test.each([
    'n + 1 * 2',
    'n + 1 + 1',
    'n - 1 - 1',
    '1 - n',
    'n + m',
    'n * 2 + 1',
    '-n + 1',
    'greatest(n - 1, 0)',
    'n + (SELECT 1)',
    'n + 1::numeric(3,1)',
    "n + interval '1 day'",
    'coalesce(n + 1, 0)',
  ])('does not take %s for a plain sum', (sum) => {
    expect(formOf(`UPDATE t SET n = ${sum} WHERE id = 1`).increment.obstacle).toMatch(/neither a plain sum/);
  });

  test.each([
    'id = 1 OR id = 2',
    'NOT id = 1',
    'id IN (1, 2)',
    'id NOT IN (1)',
    'n BETWEEN 0 AND id = 1',
    'id = 1 + 1',
    'id = 1 IS FALSE',
  ])('finds no key in %s', (condition) => {
    expect(formOf(`UPDATE t SET n = n + 1 WHERE ${condition}`)).toBeUndefined();
  });

  test('reads a guard from either side', () => {
    const { guards } = formOf('UPDATE t SET n = n - 1 WHERE id = 1 AND 0 < n AND (n <= -$1)').increment;
    expect(guards.map(({ side, slot }) => [side, slot.negated])).toEqual([
      ['above', false],
      ['below', true],
    ]);
  });

  test('is read from any tokens without a fault', () => {
    const words =
      'set where and or in ( ) , . = + - :: >= n t 1 $1 cast as returning * values on conflict do update from ;';
    const starts = fc.constantFrom('update t set', 'insert into t (n) values', 'select n from t where', 'delete from');
    fc.assert(
      fc.property(starts, fc.array(fc.constantFrom(...words.split(' ')), { maxLength: 24 }), (start, rest) => {
        const form = formOf(`${start} ${rest.join(' ')}`);
        expect(form?.command ?? start.slice(0, 6).toUpperCase()).toBe(start.slice(0, 6).toUpperCase());
      }),
      { ...SEEDED, numRuns: 1500 },
    );
  });
});

describe('a sum of increments', () => {
  test('passes its guard exactly when each of them would in turn', () => {
    const increments = fc.array(fc.record({ delta: fc.bigInt(1n, 5n), bound: fc.bigInt(-9n, 9n) }), {
      minLength: 1,
      maxLength: 6,
    });
    const sides = fc.constantFrom('above', 'below');
    fc.assert(
      fc.property(increments, sides, fc.constantFrom(1n, -1n), fc.bigInt(-30n, 30n), (list, side, sign, start) => {
        const slot = { negated: false };
        const plan = { counters: [{ slot, column: { scale: 0 } }], guards: [{ slot, side, counter: 0 }] };
        const sum = new Sum(
          plan,
          list.map(({ delta, bound }) => ({ deltas: [sign * delta], bounds: [bound], scales: [0] })),
        );
        const [total, merged] = sum.replacements().map(({ text }) => BigInt(text));
        const holds = (value: bigint, bound: bigint) => (side === 'above' ? value >= bound : value <= bound);
        let value = start;
        let allHold = true;
        for (const [index, { delta, bound }] of list.entries()) {
          allHold &&= holds(value, bound);
          value += sign * delta;
          expect(start + total - BigInt(sum.after(index)[0])).toBe(value);
        }
        expect(holds(start, merged)).toBe(allHold);
      }),
      SEEDED,
    );
  });

  test('keeps every digit of a decimal', () => {
    const units = fc.bigInt(-(10n ** 30n), 10n ** 30n);
    fc.assert(
      fc.property(units, units, fc.nat(12), (one, other, scale) => {
        expect(readAmount(subtract(showAmount(one, scale), showAmount(other, scale)), scale)).toBe(one - other);
      }),
      SEEDED,
    );
    expect(['0.005', '1e3', '', '1.50'].map((text) => readAmount(text, 1))).toEqual([
      undefined,
      undefined,
      undefined,
      15n,
    ]);
  });

  test('lets only times that exist differ', () => {
    const times = [
      '2024-02-29',
      '2026-01-01T23:59:59.999Z',
      '2026-02-29',
      '2026-01-01 24:00:00',
      '2040-01-01',
      "2026-01-01'",
    ];
    expect(times.map(isPlainTime)).toEqual([true, true, false, false, false, false]);
  });
});
