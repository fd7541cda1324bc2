import fc from 'fast-check';
import type { Client } from 'pg';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { liftLiterals } from '../../src/postgres/dialect/lift.js';
import { type Postgres, startPostgres } from '../support/postgres.js';
import { WireClient } from '../support/wire-client.js';
import { spaced, stringLiteral } from './arbitraries.js';
import { newPlanner, read, scopeOf, seeded } from './support.js';

const COLUMNS = {
  i2: ['int2', '-1'],
  i4: ['int4', '-2147483648'],
  i8: ['int8', '-9223372036854775808'],
  n: ['numeric', '1.5'],
  f: ['float4', '0.1'],
  t: ['text', '1'],
  v: ['varchar(2)', 'ab'],
  c: ['char(4)', 'ab'],
  b: ['bytea', 'ab'],
  d: ['date', '2020-01-02'],
  s: ['short', 'ab'],
};
const NUMBERS = `1 -1 -0 01 1. 1.5 -1.5 .1 0.1 15e-1 1E+30 1e999999 2147483648 -2147483648 -2147483649 -(1) +1 0x1 1_0
  9223372036854775808 -9223372036854775808 -9223372036854775809 1::text -1::int2 (-1)::int2 0.1::float4`.split(/\s+/);
const STRINGS = [
  ...["'1'", "' -1 '", "'1.5'", "'0.1'", "''", "'ab'", "'ab  '", "'abc'", "'\\x6162'", "'2020-01-02'", "'é'"],
  ...["'ab  '::text", "'abc'::varchar(2)", "'abc'::short", "'ab'::char", "date '2020-01-02'", "N'ab'", "'a'\n'b'"],
];

const { planner } = newPlanner();
let server: Postgres;
let catalog: Client;
let client: WireClient;
beforeAll(async () => {
  server = await startPostgres();
  catalog = await server.connect();
  client = await WireClient.connect(server);
  const columns = Object.entries(COLUMNS).map(([name, [type, value]]) => `${name} ${type} DEFAULT '${value}'`);
  await client.ok(`CREATE DOMAIN short AS varchar(2); CREATE TABLE things (id int PRIMARY KEY, ${columns});
    INSERT INTO things (id) VALUES (1), (-1); CREATE TABLE words (word text PRIMARY KEY)`);
});
afterAll(async () => {
  await Promise.all([client.end(), catalog.end()]);
  await server.stop();
});

async function lift(sql: string | Buffer, rules = {}) {
  const text = await read(sql, rules);
  const lifted = liftLiterals(text, await planner.plan(text.shape.statements[0], scopeOf(catalog)));
  if (lifted === undefined) return undefined;
  const { statement, ranges } = lifted;
  const values = statement.parameterTypes.map((_, at) =>
    text.bytes.toString('utf8', ranges[2 * at], ranges[2 * at + 1]),
  );
  return { statement, sql: statement.sql.toString(), types: statement.parameterTypes, values };
}

/** Whether it was lifted. If so, the server gave the same columns and rows as for the text, or failed on both. */
async function liftsFaithfully(sql: string) {
  const lifted = await lift(sql);
  if (lifted === undefined) return false;
  // Which of two errors comes first does not matter: a lifted read that fails is run again as text.
  const outcome = (reply) => reply.code !== undefined || [reply.all('RowDescription'), reply.rows, reply.tags];
  const asText = outcome(await client.query(sql));
  expect(outcome(await client.extended(lifted.sql, lifted.values, lifted.types)), sql).toEqual(asText);
  return true;
}

test('texts of one shape share one statement, without their comments', async () => {
  const first = await lift("/*a='b'*/ SELECT t -- mine\n FROM things WHERE id = -5 AND t <> 'x' LIMIT 1;");
  const second = await lift("select T from things where id=-77 and t<>'y z' limit 1 ;");
  expect(first).toMatchObject({
    sql: 'SELECT t FROM things WHERE id = $1 AND t <> $2 LIMIT 1',
    types: [23, 0],
    values: ['-5', 'x'],
  });
  expect(second.values).toEqual(['-77', 'y z']);
  expect(second.statement).toBe(first.statement);
});

test('a hint stays, and a number that stays makes another statement', async () => {
  const sql = (column: number) => `/*+ SeqScan(things) */ SELECT t, v FROM things WHERE id = 1 ORDER BY ${column}`;
  const [first, second] = [await lift(sql(1)), await lift(sql(2))];
  expect(second.sql).toBe(sql(2).replace('= 1', '= $1'));
  expect(second.statement.key).not.toBe(first.statement.key);
});

test('a cast that can fail keeps its number, so that it fails even where no row is found', async () => {
  expect(await lift('SELECT FROM things WHERE id = 5::bigint AND i2 = 99999::int2')).toMatchObject({
    sql: 'SELECT FROM things WHERE id = $1 ::bigint AND i2 = 99999::int2',
    values: ['5'],
  });
});

test('a statement is prepared anew when a column changes its type', async () => {
  const sql = "SELECT FROM visits WHERE at = '2020-01-02 10:00+09'";
  await client.ok('CREATE TABLE visits (at timestamp PRIMARY KEY)');
  const { key } = (await lift(sql)).statement;
  planner.invalidate();
  expect((await lift(sql)).statement.key).toBe(key);
  await client.ok('ALTER TABLE visits ALTER at TYPE timestamptz');
  planner.invalidate();
  expect((await lift(sql)).statement.key).not.toBe(key);
});

test.each(Object.keys(COLUMNS))('a literal compared with column %s keeps its meaning', async (column) => {
  let lifted = 0;
  for (const literal of [...NUMBERS, ...STRINGS]) {
    if (await liftsFaithfully(`SELECT id FROM things WHERE id = 1 AND ${column} = ${literal}`)) lifted++;
  }
  expect(lifted).toBeGreaterThan(30);
});

test('any mix of conditions, spacing and comments keeps its meaning', async () => {
  const number = fc.constantFrom(...NUMBERS);
  const operator = fc.constantFrom('=', '<>', '<', '>=');
  const condition = fc.oneof(
    fc.tuple(fc.constantFrom('i2', 'i4', 'i8', 'n', 'f'), operator, number),
    fc.tuple(number, operator, fc.constantFrom('i8', 'n', 'n + 1')),
    fc.tuple(fc.constantFrom('t', 'v', 'c', 's'), operator, fc.constantFrom(...STRINGS)),
  );
  const key = fc.constantFrom('id=1', 'id=-1', "'1'=id", 'id IN(-1)', '(id,i2)=(1,-1)', 'id = CAST(1 AS int8)');
  const sql = fc
    .tuple(number, key, fc.array(condition, { maxLength: 2 }))
    .chain(([shown, first, rest]) =>
      spaced(['SELECT', shown, ', * FROM things WHERE', first, ...rest.flatMap((parts) => ['AND', ...parts]), ';']),
    );
  let lifted = 0;
  await fc.assert(
    fc.asyncProperty(sql, async (text) => {
      // A form feed is relayed as it is, and would leave little to compare.
      if (await liftsFaithfully(text.replaceAll('\f', ' '))) lifted++;
    }),
    seeded(600),
  );
  expect(lifted).toBeGreaterThan(300);
});

test('a lifted string is exactly the value that was written', async () => {
  let lifted = 0;
  await fc.assert(
    fc.asyncProperty(stringLiteral, async ({ value, text }) => {
      const sql = `SELECT word FROM words WHERE word = ${text}`;
      await client.extended('INSERT INTO words VALUES ($1) ON CONFLICT DO NOTHING', [value]);
      if (!(await liftsFaithfully(sql))) return;
      lifted++;
      expect((await lift(sql)).values).toEqual([value]);
    }),
    seeded(400),
  );
  expect(lifted).toBeGreaterThan(30);
});

test.each([
  "SELECT FROM things WHERE id = 1 AND d < 'now'",
  "SELECT FROM things WHERE id = 1 AND d < ' TODAY '",
  "SELECT FROM things WHERE id = 1 AND d < 'tomorrow'::date",
  "SELECT FROM things WHERE id = 1 AND d < 'Yesterday 10:00'",
  "SELECT d < 'now' FROM things WHERE id = 1",
  "SELECT date '01/02/2020' FROM things WHERE id = 1",
  'SELECT FROM things WHERE id = 1 AND i4 = $1',
  'SELECT FROM things WHERE id = - 1',
  'SELECT FROM things WHERE id = 0x1',
  'SELECT FROM things WHERE id =\v1',
  'SELECT FROM things WHERE id = 1 FOR SHARE',
  'SELECT random() FROM things WHERE id = 1',
  'SELECT FROM things WHERE id = 1; SELECT FROM things WHERE id = 1',
  'SELECT FROM things WHERE i4 = 1',
  'DELETE FROM things WHERE id = 1',
])('%j is relayed as it is', async (sql) => {
  expect(await lift(sql)).toBeUndefined();
});

test('a text is relayed when its bytes could be read in another way', async () => {
  const sql = "SELECT FROM words WHERE word = 'a'";
  expect(await lift(`${sql} -- é`)).toBeDefined();
  expect(await lift(Buffer.from(`${sql} -- é`, 'latin1'))).toBeUndefined();
  expect(await lift(sql, { standardStrings: false })).toBeUndefined();
  expect(await lift(sql, { encoding: 'SJIS' })).toBeUndefined();
});

test('lifting stops at 16 statements a shape, 64 literals and 16 kB', async () => {
  const isLifted = async (sql: string) => (await lift(sql)) !== undefined;
  for (let n = 1; n <= 20; n++) expect(await isLifted(`SELECT i8 + ${n} FROM things WHERE id = 1`)).toBe(n <= 16);
  const withLiterals = (count: number) => `SELECT FROM things WHERE id = 1${' AND n > 0'.repeat(count - 1)}`;
  expect([await isLifted(withLiterals(64)), await isLifted(withLiterals(65))]).toEqual([true, false]);
  const ofBytes = (length: number) => withLiterals(1).padEnd(length);
  expect([await isLifted(ofBytes(16_384)), await isLifted(ofBytes(16_385))]).toEqual([true, false]);
});
