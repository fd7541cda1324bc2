import fc from 'fast-check';
import { expect, test } from 'vitest';
import { analyse, FULL_LIMITS } from '../../src/postgres/dialect/analyse.js';
import { isLiteral, Kind, Lexer } from '../../src/postgres/dialect/lexer.js';
import { ShapeKey } from '../../src/postgres/dialect/shape-key.js';
import { LITERALS, soup, spaced, tokens } from './arbitraries.js';
import { read, seeded, statementOf, UTF8 } from './support.js';

const key = new ShapeKey(64 * 1024);

function keyOf(sql: string | Buffer, rules = {}) {
  key.scan(Buffer.from(sql), { ...UTF8, ...rules });
  return key.toString();
}

const upper = (word: string) => word.replace(/[a-z]/g, (letter) => letter.toUpperCase());

test('other literals, comments, spacing and letter case give the same key and shape', async () => {
  const respell = ({ kind, text }) =>
    LITERALS.get(kind) ?? fc.constantFrom(text, kind === Kind.Word ? upper(text) : text);
  const twins = tokens.chain((list) => {
    const spelling = fc.tuple(...list.map(respell)).chain(spaced);
    return fc.tuple(spelling, spelling);
  });
  await fc.assert(
    fc.asyncProperty(twins, async ([one, other]) => {
      expect(keyOf(other)).toBe(keyOf(one));
      expect((await read(other)).shape).toBe((await read(one)).shape);
    }),
    seeded(400),
  );
});

test('the key holds exactly the tokens that the lexer finds', () => {
  fc.assert(
    fc.property(soup, fc.boolean(), (sql, standardStrings) => {
      const bytes = Buffer.from(sql);
      const lexer = new Lexer(bytes, { ...UTF8, standardStrings });
      let expected = '';
      const literals = [];
      for (let kind = lexer.next(); kind !== Kind.End; kind = lexer.next()) {
        const text = bytes.toString('latin1', lexer.start, lexer.end);
        if (isLiteral(kind)) {
          expected += String.fromCharCode(kind);
          literals.push(kind, lexer.start, lexer.end);
        } else if (kind === Kind.Word) expected += `${text.replace(/[A-Z]/g, (letter) => letter.toLowerCase())} `;
        else if (kind !== Kind.Comment || lexer.isHint()) expected += `${text} `;
      }
      expect(keyOf(sql, { standardStrings }).replace('\0UTF8\0', '')).toBe(expected);
      if (!/[\f\v]/.test(sql)) expect(key.literals).toEqual(literals);
    }),
    seeded(10_000),
  );
});

test('a remembered shape is what reading the text afresh would give', async () => {
  const start = fc.constantFrom('', 'select ', 'select a from t where a = ', 'explain (format ', 'do ', 'set a.b = ');
  await fc.assert(
    fc.asyncProperty(start, soup, async (head, rest) => {
      const fresh = analyse({ bytes: Buffer.from(head + rest), rules: UTF8 }, FULL_LIMITS).shape;
      for (let round = 0; round < 3; round++) expect((await read(head + rest)).shape).toEqual(fresh);
    }),
    seeded(1000),
  );
});

test('shapes that compete for room in the caches are never mixed up', async () => {
  for (let round = 0; round < 3; round++) {
    for (let index = 0; index < 3000; index++) {
      expect((await statementOf(`TABLE t${index}`)).normalized).toBe(`table t${index}`);
    }
  }
});

test.each([
  ['SELECT 1', 'SELECT 2147483648'],
  ['SELECT 1', 'SELECT 1.0'],
  ['SELECT 1', "SELECT '1'"],
  ['SELECT "a"', 'SELECT "A"'],
  ['SELECT a b', 'SELECT ab'],
  ['SELECT a < = b', 'SELECT a <= b'],
  ['SELECT $1', 'SELECT $2'],
  ['/*+ SeqScan(t) */ TABLE t', '/*+ IndexScan(t) */ TABLE t'],
])('%s and %s have different keys', (one, other) => {
  expect(keyOf(one)).not.toBe(keyOf(other));
});

test('the same bytes name different tables in different encodings', async () => {
  const table = async (encoding: string, ...name: number[]) =>
    (await statementOf(Buffer.from([...Buffer.from('TABLE '), ...name]), { encoding })).usage.reads[0].name;
  for (let round = 0; round < 3; round++) {
    expect([await table('LATIN1', 0xe9), await table('WIN1251', 0xe9)]).toEqual(['é', 'й']);
    expect([await table('SJIS', 0x83, 0x41), await table('SJIS', 0x83, 0x61)]).toEqual(['ア', 'ヂ']);
  }
});

test('a text whose literal decides its meaning shares no shape', async () => {
  const asText = async (format: string) => (await statementOf(`EXPLAIN (FORMAT '${format}') SELECT 1`)).action.asText;
  expect([await asText('text'), await asText('json'), await asText('text')]).toEqual([true, false, true]);
});

test('sqlcommenter tags belong to the text, not to its shape', async () => {
  const tagsOf = async (comment: string) => (await read(`SELECT '/*a=''b''*/' ${comment}`)).tags;
  expect(await tagsOf("/*route='%2Fcart',it='it\\'s'*/")).toEqual(['route=/cart', "it=it's"]);
  expect(await tagsOf("/* app = 'shop' */ /*bad='%zz'*/")).toEqual(['app=shop', 'bad=%zz']);
  expect(await tagsOf('/* just words */')).toEqual([]);
  expect(await tagsOf('')).toEqual([]);
});
