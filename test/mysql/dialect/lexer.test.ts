import fc from 'fast-check';
import { expect, test } from 'vitest';
import { analyse, FULL_LIMITS } from '../../../src/mysql/dialect/analyse.js';
import { Kind } from '../../../src/mysql/dialect/lexer.js';
import { planFromText } from '../../../src/mysql/dialect/planner.js';
import * as texts from '../../../src/mysql/dialect/texts.js';
import { eachToken } from '../../../src/mysql/dialect/tokens.js';
import { soup } from './arbitraries.js';
import { configOf, MARIADB, MYSQL, read, seeded, statementOf } from './support.js';

const anyRules = fc
  .record({
    standardStrings: fc.boolean(),
    ansiQuotes: fc.boolean(),
    isMariaDb: fc.boolean(),
    encoding: fc.constantFrom('utf8mb4', 'latin1', 'gbk'),
  })
  .map((rules) => ({ ...MYSQL, ...rules }));

function spell(sql: string, rules = MYSQL) {
  const bytes = Buffer.from(sql);
  return [...eachToken({ bytes, rules })].map(({ kind, start, end }) => `${Kind[kind]} ${bytes.subarray(start, end)}`);
}

test.each([
  ['1 1.5 .5 1. 1e5 1.e-5', 'Integer 1|Decimal 1.5|Decimal .5|Decimal 1.|Float 1e5|Float 1.e-5'],
  ['1a 1e 0xg 0X1 t.1e5', 'Word 1a|Word 1e|Word 0xg|Word 0X1|Word t|Symbol .|Word 1e5'],
  ["0x1F x'1f' B'01' 0b1 n'a'", "Binary 0x1F|Binary x'1f'|Binary B'01'|Binary 0b1|String n'a'"],
  ["'12' '-12' '1 ' '1234567890123456'", "Digits '12'|Digits '-12'|String '1 '|String '1234567890123456'"],
  ["@a.b @'x y' @@x", "UserVariable @a.b|UserVariable @'x y'|Symbol @@|Word x"],
  ['1--1 -- c', 'Integer 1|Symbol -|Symbol -|Integer 1|Comment -- c'],
  ['a<=>b->>?', 'Word a|Symbol <=>|Word b|Symbol ->>|Parameter ?'],
  ['/*+ h */ /*!80000 a*/ */', 'Hint /*+ h */|Fence /*!80000|Word a|Fence */|Symbol *|Symbol /'],
  ["`a``;` 'b", "QuotedName `a``;`|Broken 'b"],
])('%s', (sql, expected) => {
  expect(spell(sql).join('|')).toBe(expected);
});

test('tokens are in order, and leave out only white space', () => {
  const property = fc.property(soup, anyRules, (sql, rules) => {
    const bytes = Buffer.from(sql);
    let at = 0;
    for (const { start, end } of eachToken({ bytes, rules })) {
      expect([bytes.toString('latin1', at, start).trim(), start >= at && end > start]).toEqual(['', true]);
      at = end;
    }
    expect([bytes.toString('latin1', at).trim(), at <= bytes.length]).toEqual(['', true]);
  });
  fc.assert(property, seeded(1000));
});

test('a cached shape is the one that its text would get, and nothing throws', async () => {
  const config = configOf();
  const property = fc.asyncProperty(soup, anyRules, async (sql, rules) => {
    for (const variant of [sql, sql.replace(/ +/g, '')]) {
      const text = await read(variant, rules);
      const fresh = analyse({ bytes: Buffer.from(variant), rules }, FULL_LIMITS).shape;
      const plain = (shape) => JSON.stringify(shape, (key, value) => (key === 'memo' ? undefined : value));
      expect(plain(text.shape)).toBe(plain(fresh));
      expect(texts.splitStatements(text)).toHaveLength(fresh.statements.length);
      for (const statement of fresh.statements) planFromText(statement, config);
      for (const use of [texts.forGateway, texts.scrubText, texts.killedId, texts.warningsLimit]) use(text);
    }
  });
  await fc.assert(property, seeded(1500));
});

test('texts that differ in literals, comments and spacing share a shape', async () => {
  const { shape } = await read("SELECT a FROM t WHERE b = 1 AND c = 'x'");
  expect((await read('SELECT a /* c */ FROM t\nWHERE b=22 /*!50000 AND c="y" */ # d')).shape).toBe(shape);
  expect((await read("SELECT a FROM T WHERE b = 1 AND c = 'x'")).shape).not.toBe(shape);
});

test('tags come from each text, not from its shape', async () => {
  expect((await read("SELECT 1 /*route='%2Fa',app='x\\'y'*/")).tags).toEqual(['route=/a', "app=x'y"]);
  expect((await read("SELECT 1 /*b='c'*/")).tags).toEqual(['b=c']);
  expect((await read("SELECT '/*b=''c''*/'")).tags).toEqual([]);
});

test.each([
  ['SELECT c FROM sbtest1 WHERE id=42', 'select c from sbtest1 where id = ?', '37ef66d53512b53768496e27b635d017'],
  [
    'select /*+ BKA(t) */ * FROM `Orders` o WHERE o.id IN (1, -2, ?);',
    'select * from `Orders` o where o . id in ( ? )',
    'f2978179fe805cde4200dfe855b9dd0a',
  ],
  [
    "UPDATE t SET a = -1, b = b - _utf8mb4'2' WHERE c IS NULL # x",
    'update t set a = ? , b = b - ? where c is null',
    '4ffae148411fab2e87604c635844f787',
  ],
  [
    'INSERT t VALUES (0x1, NULL), ("a", TRUE)',
    'insert t values ( ? , ? ) , ( ? , ? )',
    'b6d95efa429d980aad51e301ffb5115b',
  ],
  [
    'EXPLAIN FORMAT=TREE SELECT @A, @@Session.x /*!50000 , É */',
    'select @a , @@ session . x , É',
    '78ac340d1053bdab5e09d6dcff7fde6d',
  ],
  ["CREATE USER 'a'@'%' IDENTIFIED BY `secret`", "create user ? @'%' identified ?", '7a4677eaf51d40459d163d9cbe5bb042'],
])('the digest of %s never changes', async (sql, normalized, digest) => {
  expect(await statementOf(sql)).toMatchObject({ normalized, digest });
  expect(await statementOf(sql, MARIADB)).toMatchObject({ normalized, digest });
});
