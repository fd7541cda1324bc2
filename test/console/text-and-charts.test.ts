import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Point } from '../../src/http/api/contract/index.js';
import { sqlTokens, tidy } from '../../web/lib/sql-tokens.js';
import { chartRows } from '../../web/pages/overview/chart-rows.js';

test('colouring neither drops nor adds a character, however the quotes and comments are cut off', () => {
  const piece = fc.constantFrom("'", '"', '`', '--', '/*', '*/', '\n', ' ', 'select', 'x', '1.5', '$1', 'é', '😀');
  fc.assert(
    fc.property(fc.string({ unit: piece }), (sql) => {
      expect(
        sqlTokens(sql)
          .map(({ text }) => text)
          .join(''),
      ).toBe(sql);
    }),
  );
});

test("a digest's text is closed up, except inside quoted names", () => {
  expect(tidy('select t . a , sum ( b :: int ) from "my ( table )" t where c in ( ? ) and now ( ) > d')).toBe(
    'select t.a, sum(b::int) from "my ( table )" t where c in (?) and now() > d',
  );
});

test('a chart shows an idle step as zero, and the time when the gateway was stopped as a gap', () => {
  const points = [
    { at: 20, running: 3 },
    { at: 90, running: 1 },
  ] as Point[];
  const series = [{ warehouse: 'w', queue: 'q', points }];
  const history = { step_ms: 10, range_ms: 100, steps: [20, 30, 90], series, total: points };
  const rows = chartRows(history, series, (point) => point.running, 0);
  expect(rows.map(({ at, values }) => `${at}: ${values[0]}`)).toEqual([
    '10: 3',
    '20: 3',
    '30: 0',
    '40: null',
    '80: 1',
    '90: 1',
  ]);
});
