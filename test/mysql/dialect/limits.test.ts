import { createHash } from 'node:crypto';
import { afterAll, expect, test } from 'vitest';
// A worker thread runs compiled code only.
import { TextReader } from '../../../dist/mysql/dialect/text-reader.js';
import { splitStatements } from '../../../dist/mysql/dialect/texts.js';
import { MYSQL, namesOf } from './support.js';

const reader = new TextReader();
afterAll(() => reader.close());

const read = (sql: string) => reader.read(Buffer.from(sql), MYSQL);
const first = async (sql: string) => (await read(sql)).shape.statements[0];

test('a huge literal is read on another thread, and short texts pass it', async () => {
  const pending = read(`DO 1; INSERT INTO t VALUES ('${"x;\\'".repeat(4_500_000)}') /*a='b'*/`);
  expect(pending).toBeInstanceOf(Promise);
  expect(read('SELECT 1')).not.toBeInstanceOf(Promise);
  const [, insert] = splitStatements(await pending);
  expect([insert.shape.statements[0].normalized, insert.tags]).toEqual(['insert into t values ( ? )', ['a=b']]);
});

test('a list of any length is understood like a short one', async () => {
  const insert = await first(`INSERT INTO a VALUES ${"(1,'x'),".repeat(100_000)}((SELECT n FROM b), '')`);
  const normalized = `insert into a values ${'( ? , ? ) , '.repeat(100_000)}( ( select n from b ) , ? )`;
  expect([insert.hold, namesOf(insert.usage.reads), insert.normalized.length]).toEqual([undefined, ['b'], 65_536]);
  expect(insert.digest).toBe(createHash('md5').update(normalized).digest('hex'));
  const select = await first(`SELECT 1 FROM a WHERE n IN (${'1,'.repeat(20_000)}2)`);
  expect(select.normalized).toBe('select ? from a where n in ( ? )');
});

test.each([
  ['brackets', `SELECT ${'('.repeat(50_000)}1${')'.repeat(50_000)}`],
  ['statements within statements', `${'SET STATEMENT a = 1 FOR '.repeat(5000)}SELECT 1`],
])('too deep a nest of %s is taken to do anything', async (_, sql) => {
  expect(await first(sql)).toMatchObject({ hold: 'session', governedAs: 'SELECT', point: undefined });
});

test('statements past the limit are taken as one', async () => {
  const { statements } = (await read('DO 1;'.repeat(100_010))).shape;
  expect([statements.length, statements.at(-1).hold]).toEqual([100_001, 'session']);
});
