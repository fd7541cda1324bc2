import fc from 'fast-check';
import { scanSync } from 'libpg-query';
import { expect, test } from 'vitest';
import { isLiteral, Kind, Lexer } from '../../src/postgres/dialect/lexer.js';
import { literalValue } from '../../src/postgres/dialect/literal-value.js';
import { eachToken, nameOf, sourceOf } from '../../src/postgres/dialect/tokens.js';
import { soup, spaced, stringLiteral, tokens } from './arbitraries.js';
import { seeded, UTF8 } from './support.js';

function lex(sql: string | Buffer, rules = {}) {
  const bytes = Buffer.from(sql);
  const lexer = new Lexer(bytes, { ...UTF8, ...rules });
  const found = [];
  for (let kind = lexer.next(); kind !== Kind.End; kind = lexer.next()) {
    found.push({ kind, start: lexer.start, end: lexer.end, text: bytes.toString('utf8', lexer.start, lexer.end) });
  }
  return found;
}

const textsOf = (sql, rules = {}) => lex(sql, rules).map(({ text }) => text);

test('tokens come back as they were written, whatever stands between them', () => {
  const written = tokens.chain((list) => fc.tuple(fc.constant(list), spaced(list.map(({ text }) => text))));
  fc.assert(
    fc.property(written, ([list, sql]) => {
      const found = lex(sql).filter(({ kind }) => kind !== Kind.Comment);
      expect(found.map(({ kind, text }) => ({ kind, text }))).toEqual(list);
    }),
    seeded(1000),
  );
});

test("tokens start where PostgreSQL's own scanner starts them", () => {
  const startsByServer = (sql: string) => {
    try {
      return scanSync(sql).tokens.map(({ start }) => start);
    } catch {
      return undefined;
    }
  };
  let compared = 0;
  fc.assert(
    fc.property(soup, (sql) => {
      const found = lex(sql);
      const expected = found.some(({ kind }) => kind === Kind.Junk) ? undefined : startsByServer(sql);
      if (expected === undefined) return;
      compared++;
      // The server reads N'…' as a keyword and a string.
      const starts = found.flatMap(({ kind, start }) => (kind === Kind.NationalString ? [start, start + 1] : [start]));
      expect(starts).toEqual(expected);
    }),
    seeded(10_000),
  );
  expect(compared).toBeGreaterThan(2000);
});

test('any bytes are cut into tokens that leave out only white space', () => {
  const bytes = fc.oneof(soup, fc.uint8Array({ maxLength: 30 })).map((input) => Buffer.from(input));
  const rules = fc.record({ standardStrings: fc.boolean(), encoding: fc.constantFrom('UTF8', 'SJIS', 'GB18030') });
  fc.assert(
    fc.property(bytes, rules, (input, lexRules) => {
      let covered = 0;
      let skipped = '';
      for (const { start, end } of lex(input, lexRules)) {
        expect(covered <= start && start < end && end <= input.length).toBe(true);
        skipped += input.toString('latin1', covered, start);
        covered = end;
      }
      expect(skipped + input.toString('latin1', covered)).toMatch(/^[ \t\n\r\f\v]*$/);
    }),
    seeded(2000),
  );
});

test('a string has the same value in each of its forms', () => {
  fc.assert(
    fc.property(stringLiteral, ({ value, text }) => {
      const source = sourceOf(text);
      expect([...eachToken(source)].map((token) => literalValue(source, token))).toEqual([value]);
    }),
    seeded(1000),
  );
});

test.each([
  [Kind.Int4, ['2147483647', '00000000000000000001', '1_000', '0x7fffffff', '0o17', '0b1_1']],
  [Kind.Int8, ['2147483648', '9223372036854775807', '0x80000000']],
  [Kind.Numeric, ['9223372036854775808', '9'.repeat(500), '1.', '1e+5']],
  [Kind.Junk, ['1a', '0x', '1__0', '$1a', "'open", '"open', '/* /* */', '$a$ $b$', "E'\\'"]],
])('one token of kind %i: %j', (kind, texts) => {
  for (const text of texts) expect(lex(text)).toMatchObject([{ kind, text }]);
});

test('a backslash escapes a quote only with standard_conforming_strings off', () => {
  expect(textsOf("'a\\' ; '")).toEqual(["'a\\'", ';', "'"]);
  expect(textsOf("'a\\' ; '", { standardStrings: false })).toEqual(["'a\\' ; '"]);
});

test.each([
  ['SJIS', [0x95, 0x5c], '表'],
  ['BIG5', [0xb3, 0x5c], '許'],
  ['GBK', [0xd5, 0x5c], '誠'],
])('the second byte of a character in %s is no backslash', (encoding, character, value) => {
  const source = {
    bytes: Buffer.concat([Buffer.from("E'"), Buffer.from(character), Buffer.from("'; x")]),
    rules: { ...UTF8, encoding },
  };
  const found = [...eachToken(source)];
  expect(found.map(({ kind }) => isLiteral(kind))).toEqual([true, false, false]);
  expect(literalValue(source, found[0])).toBe(value);
});

test('names are folded, unquoted and cut as the server does it', () => {
  const source = sourceOf(`ÄBc "A""b" U&"d\\0061t" ${'é'.repeat(40)}`);
  expect([...eachToken(source)].map(nameOf)).toEqual(['Äbc', 'A"b', 'dat', 'é'.repeat(31)]);
});
