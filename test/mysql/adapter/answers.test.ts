import { expect, test } from 'vitest';
import {
  type Argument,
  type EngineSession,
  type Prepared,
  resultOf,
  type Value,
  type ValueType,
} from '../../../src/engines/engine.js';
import { answer, describe } from '../../../src/mysql/adapter/answers.js';
import { annotatePlan } from '../../../src/mysql/adapter/plan-notes.js';
import { le, sized } from '../../support/mysql/bytes.js';
import { execute, LONG_DATA, type Parameter } from '../../support/mysql/commands.js';
import { decodeColumn, decodeRow } from '../../support/mysql/reply.js';

const { signal } = new AbortController();
const TEXT: ValueType = { kind: 'text' };
const NO_PARAMETERS = { payload: Buffer.alloc(10), parameterCount: 0, types: Buffer.alloc(0), longData: new Map() };

function sessionOf(prepared: Partial<Prepared>): EngineSession {
  const usual = { command: 'SELECT', parameters: [], columns: undefined, execute: async () => resultOf(), close() {} };
  return { prepare: async () => ({ ...usual, ...prepared }) } as Partial<EngineSession> as EngineSession;
}

async function oneRow(cells: readonly [string, ValueType, Value][], binary: boolean, charset = 'utf8mb4') {
  const session = sessionOf({
    columns: cells.map(([name, type]) => ({ name, type })),
    execute: async () => resultOf([cells.map((cell) => cell[2])]),
  });
  const { columns = [], rows } = await answer(session, '', {
    charset,
    signal,
    execution: binary ? NO_PARAMETERS : undefined,
  });
  return { columns, rows };
}

const decoded = (columns: Buffer[], rows: Buffer[], binary: boolean) =>
  rows.map((row) => decodeRow(row, columns.map(decodeColumn), binary));

test.each<[ValueType, Value, string | null, string?]>([
  [{ kind: 'boolean' }, true, '1'],
  [{ kind: 'int16' }, -2, '-2'],
  [{ kind: 'int32' }, -70_000, '-70000'],
  [{ kind: 'int64' }, -(2n ** 63n), '-9223372036854775808'],
  [{ kind: 'float32' }, Math.fround(0.1), '0.1', '0.10000000149011612'],
  [{ kind: 'float64' }, 1e21, '1e21', '1e+21'],
  [{ kind: 'float64' }, Number.NaN, null],
  [{ kind: 'decimal', precision: 5, scale: 2 }, '-1.50', '-1.50'],
  [{ kind: 'bytes' }, Uint8Array.of(0, 255), '\\x00ff'],
  [{ kind: 'date' }, 19_782, '2024-02-29', 'e807021d'],
  [{ kind: 'date' }, Number.POSITIVE_INFINITY, null],
  [{ kind: 'time' }, 86_400_000_000n, '24:00:00.000000', '0001000000000000'],
  [{ kind: 'timestamptz' }, -1n, '1969-12-31 23:59:59.999999', 'b1070c1f173b3b3f420f00'],
  [{ kind: 'interval' }, { months: 0, days: 1, micros: 0n }, '1 day'],
  [{ kind: 'text', array: true }, ['a"', null], '["a\\"", null]'],
  [{ kind: 'int64', array: true }, [1n, 2n], '[1, 2]'],
  [TEXT, null, null],
])('%o: %s', async (type, value, asText, asBinary) => {
  for (const binary of [false, true]) {
    const { columns, rows } = await oneRow(Array(9).fill(['v', type, value]), binary);
    expect(decoded(columns, rows, binary)).toEqual([Array(9).fill((binary && asBinary) || asText)]);
  }
});

test.each([
  ['utf8mb4', 45, '€🐢'],
  ['utf8mb3', 33, '€?'],
  ['latin1', 8, '\\x803f3f'],
  ['binary', 45, '€🐢'],
])('text in %s', async (charset, collation, text) => {
  const { columns, rows } = await oneRow([['v', TEXT, '€🐢']], false, charset);
  expect(columns.map(decodeColumn)).toMatchObject([{ collation }]);
  expect(decoded(columns, rows, false)).toEqual([[text]]);
});

test('parameters are read with their types or without', async () => {
  const cases: [Parameter, Argument, ValueType?][] = [
    [null, null],
    [{ type: 1, bytes: le(1, -1) }, '-1'],
    [{ type: 8, unsigned: true, bytes: le(8, -1) }, '18446744073709551615'],
    [0.5, '0.5'],
    [{ type: 252, bytes: sized('é') }, 'é'],
    ['é', Buffer.from('é'), { kind: 'bytes' }],
    [LONG_DATA, 'long data'],
    [{ type: 10, bytes: sized(Buffer.from('e807021d', 'hex')) }, '2024-02-29'],
    [{ type: 12, bytes: sized(Buffer.from('e807021d01020304000000', 'hex')) }, '2024-02-29 01:02:03.000004'],
    [{ type: 11, bytes: sized(Buffer.from('0101000000020304', 'hex')) }, '-26:03:04'],
  ];
  const seen: (readonly Argument[])[] = [];
  const session = sessionOf({
    parameters: cases.map(([, , type = TEXT]) => type),
    execute: async (values) => resultOf([], seen.push(values)),
  });
  const payload = (omitTypes: boolean) =>
    execute(
      { id: 1, sql: '' },
      cases.map(([value]) => value),
      { omitTypes },
    ).payload;
  const longData = new Map([[6, [Buffer.from('long '), Buffer.from('data')]]]);
  const earlier = { parameterCount: cases.length, types: payload(false).subarray(13, 33), longData };
  const run = (payload: Buffer) =>
    answer(session, '', { charset: 'utf8mb4', signal, execution: { ...earlier, payload } });

  expect(await run(payload(false))).toEqual({ columns: undefined, rows: [], notices: [] });
  await run(payload(true));
  expect(seen).toEqual(Array(2).fill(cases.map(([, value]) => value)));
  await expect(run(payload(true).subarray(0, -1))).rejects.toThrow('Malformed');
  expect((await describe(session, '', 'utf8mb4', signal)).parameters).toHaveLength(cases.length);
});

test.each([false, true])('lines are added to a plan (binary: %s)', async (binary) => {
  async function annotated(...cells: [string, ValueType, Value][]) {
    const { columns, rows } = await oneRow(cells, binary);
    return decoded(columns, annotatePlan(columns, [...rows, ...rows], ['one', 'two'], binary), binary);
  }
  const id: [string, ValueType, Value] = ['id', { kind: 'int64' }, 1n];
  expect(await annotated(id, ['key', TEXT, null], ['Extra', TEXT, 'Using where'], id)).toEqual([
    ['1', null, 'Using where; one; two', '1'],
    ['1', null, 'Using where', '1'],
  ]);
  for (const nothing of [null, ''])
    expect((await annotated(id, ['Extra', TEXT, nothing]))[0]).toEqual(['1', 'one; two']);
  expect((await annotated(['EXPLAIN', TEXT, '-> Scan'])).flat()).toEqual(['-> Scan', '-> Scan', 'one', 'two']);
  expect((await annotated(['EXPLAIN', TEXT, '{}'])).flat()).toEqual(['{}', '{}']);
});
