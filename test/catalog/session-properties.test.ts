import fc from 'fast-check';
import { expect, test } from 'vitest';
import { matchesLike } from '../../src/catalog/session/like.js';
import { parseSessionValue, SESSION_PROPERTIES, showSessionValue } from '../../src/config/session-properties.js';
import { operatorsOf } from '../../src/statement/operators.js';

const SEEDED = { seed: 7, numRuns: 500 };

test('LIKE agrees with a regular expression', () => {
  const parts = { a: 'a', b: 'b', _: '.', '%': '.*', '\\_': '_' };
  const texts = fc.string({ unit: fc.constantFrom('a', 'b', '_'), maxLength: 6 });
  const patterns = fc.array(fc.constantFrom(...Object.keys(parts)), { maxLength: 5 });
  const agrees = (text: string, pattern: string[]) =>
    matchesLike(text, pattern.join(''), '\\') ===
    new RegExp(`^${pattern.map((part) => parts[part]).join('')}$`).test(text);
  fc.assert(fc.property(texts, patterns, agrees), SEEDED);
});

test.each(['query_max_memory', 'snapshot_retry_timeout'])('a stored %s reads back as itself', (name) => {
  const property = SESSION_PROPERTIES.get(name);
  const readsBack = (value: number) => parseSessionValue(property, showSessionValue(property, value)) === value;
  fc.assert(fc.property(fc.integer({ min: 2 ** 20, max: 86_400_000 }), readsBack), SEEDED);
});

test.each([
  ['select a from t order by a', true, false],
  ['select array_agg ( a order by b ) from t', true, false],
  ['select rank ( ) over ( order by a ) from t', false, true],
  ['select rank ( ) over w from t window w as ( order by a )', false, true],
  ['select rank ( ) over w , rank ( ) over v from t window w as ( order by a ) , v as ( order by b )', false, true],
  ['with w as ( select a from t order by a ) select lag ( a ) ignore nulls over ( ) from w', true, true],
  ['select "x order by y" , `( ) over w` from t', false, false],
])('%s', (normalized, sorts, hasWindow) => {
  expect(operatorsOf({ normalized })).toEqual({ sorts, hasWindow });
});
