import { afterAll, expect, test } from 'vitest';
// A worker thread runs compiled code only.
import { TextReader } from '../../dist/postgres/dialect/text-reader.js';
import { customSettingNames, splitStatements } from '../../dist/postgres/dialect/texts.js';
import { Residue } from '../../src/statement/plan.js';
import { namesOf, newPlanner, statementOf, UTF8 } from './support.js';

const MB = 1024 * 1024;
const reader = await TextReader.create();
afterAll(() => reader.close());

const read = (sql: string) => reader.read(Buffer.from(sql), UTF8);
const first = async (sql: string) => (await read(sql)).shape.statements[0];
const list = (count: number, item: (index: number) => string) =>
  Array.from({ length: count }, (_, at) => item(at)).join();

test('a long text is read on another thread once, and short ones pass it', async () => {
  const sql = `SELECT ${list(2000, (at) => `c${at}`)} FROM wide /*a='b'*/`;
  const pending = read(sql);
  expect(pending).toBeInstanceOf(Promise);
  expect(read('SELECT 1')).not.toBeInstanceOf(Promise);
  const text = await pending;
  expect([text.shape.statements[0].parsed, text.tags]).toEqual([true, ['a=b']]);
  expect(read(sql).shape).toBe(text.shape);
});

test('a list of any length is understood like a short one', async () => {
  const insert = await first(`INSERT INTO a VALUES ${list(100_000, (at) => `(${at}, 'x')`)}, ((TABLE b), '')`);
  expect([insert.parsed, namesOf(insert.usage.reads), insert.normalized.length]).toEqual([true, ['b'], 65_536]);
  const select = await first(`SELECT FROM a WHERE n IN (${list(100_000, String)})`);
  expect(select.digest).toBe((await first('SELECT FROM a WHERE n IN (1)')).digest);
});

test('a huge value hides no statement after it', async () => {
  const text = await read(`SELECT '${'x;'.repeat(8 * MB)}'; SET a.b = 1 /*c='d'*/`);
  expect(splitStatements(text).map(({ length }) => length)).toEqual([16 * MB + 9, 11]);
  expect([customSettingNames(text), text.tags]).toEqual([['a.b'], ['c=d']]);
});

test('a long DO body is searched on another thread', async () => {
  const pending = read(`DO $$ BEGIN ${'PERFORM 1; '.repeat(5000)} SET a.b = 1; PERFORM setseed(0); END $$`);
  expect(pending).toBeInstanceOf(Promise);
  const text = await pending;
  expect([customSettingNames(text), text.shape.statements[0].usage.residue]).toEqual([['a.b'], Residue.Permanent]);
});

test('more than 100,000 statements are taken as one that does not parse', async () => {
  expect((await read('END;'.repeat(100_000))).shape.statements).toHaveLength(100_000);
  expect((await read('END;'.repeat(100_001))).shape.statements).toMatchObject([{ parsed: false }]);
});

test.each([
  ['operators', (depth) => `1${'+a'.repeat(depth)}`, 1200],
  ['unions', (depth) => `1${' UNION SELECT 1'.repeat(depth)}`, 2000],
  ['calls', (depth) => `${'abs('.repeat(depth)}1${')'.repeat(depth)}`, 800],
  ['subqueries', (depth) => `${'(SELECT '.repeat(depth)}1${')'.repeat(depth)}`, 300],
  ['brackets', (depth) => `${'('.repeat(depth)}1${')'.repeat(depth)}`, 2000],
])('%s nested too deeply are judged by their keywords, and harm no later text', async (_, nest, allowed) => {
  for (const [depth, parsed] of [
    [20_000, false],
    [allowed, true],
  ]) {
    const statement = await first(`SELECT ${nest(depth)} FROM deep`);
    expect(statement).toMatchObject({ parsed, governedAs: 'SELECT', usage: { reads: [{ name: 'deep' }] } });
  }
});

// Quadratic work on any of these would outlast the test's timeout by far.
test.each(['+-', '/*', '(', 'a IN (', '$a', "'' --\n", '- ', '1_', '0x', 'a.', 'VALUES ('])(
  'a long run of %j is read',
  async (piece) => {
    expect(await first(`SELECT ${piece.repeat(150_000)}`)).toMatchObject({ commandTag: 'SELECT' });
  },
);

test('without its thread, the reader judges a huge text by its start', async () => {
  const closed = await TextReader.create();
  await closed.close();
  const text = await closed.read(Buffer.from(`DELETE FROM a WHERE b = '${'x'.repeat(MB)}'; COMMIT`), UTF8);
  expect(text.shape.statements).toMatchObject([
    { parsed: false, governedAs: 'DELETE', usage: { residue: Residue.Inspectable } },
  ]);
});

test('tags come from comments of up to 8 kB, 64 at most', async () => {
  expect((await read(`SELECT 1 /*${list(100, (at) => `k${at}='v'`)}*/`)).tags).toHaveLength(64);
  expect((await read(`SELECT 1 /*a='${'b'.repeat(8192)}'*/`)).tags).toEqual([]);
});

test('a statement with more than 2,000 names is planned from its text', async () => {
  const statement = await statementOf(`SELECT FROM ${list(2001, (at) => `t${at}`)}`);
  // No catalog is given, so asking one would throw.
  expect(newPlanner().planner.plan(statement, undefined).facts.readTables).toHaveLength(2001);
});
