import { expect } from 'vitest';
import { useStack } from '../support/stack.js';

const KEYS = {
  int2: ['1', '-1', '0', '32767'],
  int4: ['1', '-1', '0', '2147483647', '-2147483648'],
  int8: ['1', '-1', '2147483648', '9223372036854775807', '-9223372036854775808'],
  numeric: ['1', '1.5', '-1', '1e30', 'NaN'],
  float4: ['1', '0.1', '1.5', 'Infinity'],
  text: ['1', '', "it''s", 'a\\b', 'a\nb', 'ab', 'é', '$1', '--', 'Home'],
  'varchar(4)': ['1', 'ab', 'ab '],
  'char(4)': ['1', 'ab'],
  name: ['1', 'ab'],
  bytea: ['1', 'ab'],
  bool: ['t', 'f'],
  date: ['2020-01-02', 'infinity'],
  uuid: ['a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
  'bit(4)': ['0001'],
};
const table = (type: string): string => `"by ${type}"`;

const { sameAsDirect } = useStack({
  schema: Object.entries(KEYS)
    .map(
      ([type, keys]) => `CREATE TABLE ${table(type)} (key ${type} PRIMARY KEY, found text DEFAULT 'found');
        INSERT INTO ${table(type)} VALUES ${keys.map((key) => `('${key}')`)};`,
    )
    .join(''),
});

const NUMBERS = `1 -1 +1 -0 -(1) -(-1) 01 1. 1.0 1.5 .1 0.1 1e0 1E+30 1e-400 1e999999 32768 2147483647 2147483648
  -2147483648 -2147483649 9223372036854775807 9223372036854775808 -9223372036854775808 -1::text 1::int8 0x1 1_0 1a
  ${'9'.repeat(200)} NULL true $1`.split(/\s+/);
const STRINGS = [
  ...["'1'", "' 1 '", "'1.5'", "'-1'", "'99999999999'", "''", "'it''s'", "'a\\b'", "'ab '", "'ab     '", "'é'"],
  ...["'$1'", "'--'", "'HOME'", "'NaN'", "'infinity'", "'yes'", "'2020-01-02'", "'2020-13-01'", "'0001'"],
  ...["'{A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11}'", "E'a\\nb'", "e'it\\'s'", "E'\\xff'", "U&'\\00e9'", "N'ab'"],
  ...["'a'\n'b'", "'a' 'b'", '$$ab$$', "$q$it's$q$", "B'0001'", "X'1'", "date '2020-01-02'", "'ab'::text"],
  ...['\'ab\' COLLATE "C"', "'1'::varchar(1)", "interval '1' day", "'unfinished"],
];

for (const [type, keys] of Object.entries(KEYS)) {
  sameAsDirect(`a literal compared with a key of type ${type} keeps its meaning`, async ({ a }) => {
    const read = (literal: string) => a.query(`SELECT found, key FROM ${table(type)} WHERE key = ${literal}`);
    // Twice, since the first statement of a shape may take another path than those after it.
    for (let round = 0; round < 2; round++) {
      for (const key of keys) expect((await read(`'${key}'`)).column).toEqual(['found']);
      for (const literal of [...NUMBERS, ...STRINGS]) await read(literal);
    }
  });
}

sameAsDirect('a literal in the select list keeps its type, name and value', async ({ a }) => {
  for (const literal of [...NUMBERS, ...STRINGS]) {
    await a.query(`SELECT ${literal}, name FROM items WHERE id = 1`);
    await a.query(`SELECT pg_typeof(${literal}), stock + ${literal} FROM items WHERE id = 1`);
  }
  expect((await a.ok('SELECT 1.50, 7 / 2, 7 / 2.0 > 3 FROM items WHERE id = 1')).rows).toEqual([['1.50', '3', 't']]);
});

sameAsDirect('numbers that are syntax stay syntax', async ({ a }) => {
  for (const n of [1, 2, 0, 3, 1]) {
    await a.query(`SELECT name, stock FROM items WHERE id = 1 ORDER BY ${n}`);
    await a.query(`SELECT name FROM items WHERE id = 1 GROUP BY ${n}`);
    await a.query(`SELECT DISTINCT ON (${n}) name FROM items WHERE id = 1`);
    await a.query(`SELECT name::varchar(${n}), stock::numeric(5, ${n}) FROM items WHERE id = 1`);
    await a.query(`SELECT name FROM items WHERE id = 1 FETCH FIRST ${n} ROWS ONLY`);
    await a.query(`SELECT stock + ${n} FROM items WHERE id = 1 GROUP BY stock + ${n}`);
    expect((await a.ok(`SELECT name FROM items WHERE id = 1 LIMIT ${n}`)).rows).toHaveLength(Math.min(n, 1));
  }
});

sameAsDirect('comments, spacing and quoted names hide no literal and add none', async ({ a }) => {
  for (const id of [1, 2]) {
    for (const sql of [
      `SELECT name FROM items WHERE id=${id};`,
      `select NAME from ITEMS where ${id} = ID -- id = 5`,
      `SELECT name /* 'a' /* 5 */ */ FROM items WHERE id =--5\r\n${id}`,
      `SELECT name AS "5 'a' ${id}" FROM public."items" i WHERE i.id = - -${id} AND stock>-1`,
    ]) {
      expect(await a.value(sql)).toBe(`item ${id}`);
    }
  }
});

sameAsDirect('a literal written by a point statement keeps its meaning', async ({ a }) => {
  await a.ok('CREATE TABLE kinds (id int PRIMARY KEY, i int, n numeric, s varchar(3)); INSERT INTO kinds VALUES (1)');
  for (const literal of [...NUMBERS, ...STRINGS]) {
    for (const column of ['i', 'n', 's'])
      await a.query(`UPDATE kinds SET ${column} = ${literal} WHERE id = 1 RETURNING *`);
  }
  expect(await a.value('UPDATE kinds SET i = 1.5 WHERE id = 1 RETURNING i')).toBe('2');
});
