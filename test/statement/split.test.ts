import fc from 'fast-check';
import { expect, test } from 'vitest';
import { splitStatements } from '../../src/postgres/dialect/texts.js';
import { gap, spaced, tokens } from './arbitraries.js';
import { read, seeded } from './support.js';

const split = async (sql: string) => splitStatements(await read(sql)).map(String);

test('statements come back as they were written, from a new shape and from a known one', async () => {
  const statement = tokens.chain((list) => spaced(list.map(({ text }) => text))).map((sql) => `x ${sql} y`);
  const parts = fc.array(fc.tuple(gap, statement, gap, fc.constantFrom(';', ';;', '; ;')), { maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(parts, async (list) => {
      const sql = list.flat().join('');
      const expected = list.map(([, text]) => text);
      expect([await split(sql), await split(sql)]).toEqual([expected, expected]);
    }),
    seeded(300),
  );
});

test.each([
  'CREATE RULE r AS ON INSERT TO t DO (DELETE FROM a; DELETE FROM b)',
  'CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2 AS end; END',
  'CREATE OR REPLACE PROCEDURE p() BEGIN ATOMIC END',
  'DO $$ BEGIN PERFORM 1; END $$',
  'SELECT begin atomic FROM t',
  'BEGIN',
])('%s is one statement', async (sql) => {
  expect(await split(`${sql}; END`)).toEqual([sql, 'END']);
});

test.each(['', ' \r\n', ';;', '-- nothing', '/* a */ ; /* b */'])('%j has no statement', async (sql) => {
  expect((await read(sql)).shape.statements).toEqual([]);
});
