import fc from 'fast-check';
import { expect, test } from 'vitest';
import { tokenize } from '../../src/engines/duckdb/lexer.js';
import type { ScalarKind } from '../../src/engines/engine.js';
import { SqlError } from '../../src/errors.js';
import { argumentsOf } from '../../src/postgres/adapter/arguments.js';
import { binaryEncoder, decodeBinary } from '../../src/postgres/adapter/binary-values.js';
import { copyFormat, lineWriter } from '../../src/postgres/adapter/copy-format.js';
import { CopyReader } from '../../src/postgres/adapter/copy-reader.js';
import { argumentFromText } from '../../src/postgres/adapter/text-input.js';
import { textEncoder } from '../../src/postgres/adapter/text-output.js';
import { dateText } from '../../src/postgres/adapter/time-text.js';
import { UTC } from '../../src/postgres/adapter/time-zone.js';
import { oidOf, TYPES } from '../../src/postgres/adapter/types.js';

// like-postgres.test.ts compares the codecs with a server. These need none, so they can try far more values.

const RUNS = { seed: 11, numRuns: 300 };
const KINDS = Object.keys(TYPES) as ScalarKind[];
const DAY = 86_400_000_000n;

const text = fc.string({ unit: fc.constantFrom(...'aN.|;, "\'\\{}\t\r\n\b\u00a0é😀', 'NULL') });
const infinity = fc.constantFrom(Infinity, -Infinity);
const clock = fc.bigInt({ min: 0n, max: DAY });
const instant = fc.oneof(fc.bigInt({ min: -(2n ** 62n), max: 2n ** 62n }), infinity);

const VALUES: Record<ScalarKind, fc.Arbitrary<unknown>> = {
  boolean: fc.boolean(),
  int16: fc.integer({ min: -32768, max: 32767 }),
  int32: fc.integer(),
  int64: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
  float32: fc.float(),
  float64: fc.double(),
  decimal: fc.stringMatching(/^(0|[1-9][0015]{0,40})(\.[0019]{1,40})?$|^-(0\.0{0,9}1|7[05]{0,20}(\.[03]{1,9})?)$/),
  text,
  json: fc.json({ maxDepth: 1 }),
  uuid: fc.uuid(),
  bits: fc.stringMatching(/^[01]{0,40}$/),
  bytes: fc.uint8Array().map(Buffer.from),
  date: fc.oneof(fc.integer({ min: -2e9, max: 2e9 }), infinity),
  time: clock,
  timetz: fc.record({ micros: clock, offset: fc.integer({ min: -57_599, max: 57_599 }) }),
  timestamp: instant,
  timestamptz: instant,
  interval: fc.record({ months: fc.integer(), days: fc.integer(), micros: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n) }),
};

test.each(KINDS)('%s survives the binary form, alone and in an array', (kind) => {
  fc.assert(
    fc.property(VALUES[kind], fc.array(fc.option(VALUES[kind]), { maxLength: 4 }), (one, many) => {
      for (const [value, array] of [[one, false] as const, [many, true] as const]) {
        const type = { kind, array };
        expect(decodeBinary(binaryEncoder(type)(value as never), type, oidOf(type))).toEqual(value);
      }
    }),
    RUNS,
  );
});

test.each(['text', 'bytes'] as const)('an array of %s survives the text form', (kind) => {
  const type = { kind, array: true };
  fc.assert(
    fc.property(fc.array(fc.option(VALUES[kind])), (items) => {
      expect(argumentFromText(textEncoder(type)(items as never, UTC), type)).toEqual(items);
    }),
    RUNS,
  );
});

test('a float is written with enough digits to be read back', () => {
  fc.assert(
    fc.property(fc.float(), fc.double(), (single, double) => {
      expect(Math.fround(Number(textEncoder({ kind: 'float32' })(single as never, UTC)))).toBe(single);
      expect(Number(textEncoder({ kind: 'float64' })(double as never, UTC))).toBe(double);
    }),
    RUNS,
  );
});

test('any bytes in a parameter give a value or an error for the client', () => {
  const smallBytes = fc.array(fc.constantFrom(0, 0, 0, 1, 2, 4, 0x22, 0x5c, 0x7b, 0x7d, 0xff), { maxLength: 32 });
  const bytes = fc.oneof(smallBytes, fc.uint8Array({ maxLength: 17 })).map((each) => Buffer.from(each));
  fc.assert(
    fc.property(fc.constantFrom(...KINDS), fc.boolean(), fc.nat(1), bytes, (kind, array, format, value) => {
      const bind = { portal: '', statement: '', parameterFormats: [format], resultFormats: [], values: [value] };
      try {
        argumentsOf(bind, [{ kind, array }], [oidOf({ kind, array })]);
      } catch (error) {
        expect(error).toBeInstanceOf(SqlError);
      }
    }),
    { ...RUNS, numRuns: 5000 },
  );
});

test.each<Record<string, string>>([
  {},
  { delimiter: '|', null: '\\-' },
  { format: 'csv' },
  { format: 'csv', delimiter: ';', quote: "'", null: 'NULL' },
])('COPY with %j reads what it wrote, however the bytes are split', (options) => {
  const format = copyFormat(new Map(Object.entries(options)));
  const rows = fc.array(fc.array(fc.option(text), { minLength: 1, maxLength: 3 }), { maxLength: 5 });
  fc.assert(
    fc.property(rows, fc.integer({ min: 1, max: 9 }), (written, size) => {
      const bytes = Buffer.from(written.map(lineWriter(format)).join(''));
      const reader = new CopyReader(format);
      const read = [];
      for (let at = 0; at < bytes.length; at += size) read.push(...reader.push(bytes.subarray(at, at + size)));
      expect([...read, ...reader.finish()]).toEqual(written);
    }),
    RUNS,
  );
});

test.each(['{', '{a', '{a,}', '{,a}', '{"a"b}', '{a"b"}', '{"a}', '{a}b', '{a\\}', 'a}', '{a{}'])(
  '%s is no array',
  (literal) => {
    expect(() => argumentFromText(literal, { kind: 'text', array: true })).toThrow('malformed array literal');
  },
);

test('only quoted or escaped spaces belong to an element', () => {
  const items = argumentFromText('{ a b , " c " ,d\\ , null,"null",nul\\l}', { kind: 'text', array: true });
  expect(items).toEqual(['a b', ' c ', 'd ', null, 'null', 'null']);
});

test('a value of many megabytes is read whole', () => {
  const long = 'x'.repeat(12_000_000);
  expect((argumentFromText(`{${long}}`, { kind: 'text', array: true }) as string[])[0] === long).toBe(true);
  const quotes = 'x"'.repeat(3_000_000);
  const csv = copyFormat(new Map([['format', 'csv']]));
  expect(new CopyReader(csv).push(Buffer.from(lineWriter(csv)([quotes])))[0][0] === quotes).toBe(true);
  expect(tokenize(`E'${'\\n'.repeat(12_000_000)}'`)).toHaveLength(1);
});

test("every day of nine centuries is written as the platform's calendar has it", () => {
  const wrong = [];
  for (let days = -160_000; days < 170_000; days++) {
    if (dateText(days) !== new Date(days * 86_400_000).toISOString().slice(0, 10)) wrong.push(days);
  }
  expect(wrong).toEqual([]);
});
