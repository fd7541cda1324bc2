import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pino } from 'pino';
import { expect, test } from 'vitest';
import { Latencies, percentileMs } from '../../src/catalog/statistics/latencies.js';
import { fromDuckDb } from '../../src/engines/duckdb/errors.js';
import { csvOf } from '../../src/http/editor/csv.js';
import { nextToEvict } from '../../src/http/editor/eviction.js';
import { StoredResult } from '../../src/http/editor/stored-result.js';
import { History } from '../../src/http/monitor/history.js';
import type { Sample } from '../../src/http/monitor/sampler.js';
import { pointOf } from '../../src/http/monitor/tier.js';
import { linesBackwards } from '../../src/http/query-log/scan.js';
import { scratch } from '../support/scratch.js';

const { dir } = scratch();
const log = pino({ level: 'silent' });

function sampleOf(queue: string, durationsMs: readonly number[], running = 0): Sample {
  const latencies = new Latencies();
  for (const ms of durationsMs) latencies.count(ms, false);
  return {
    warehouse: 'w',
    queue,
    running,
    waiting: 0,
    failed: 0,
    refused: 0,
    killed: 0,
    rerun: 0,
    buckets: [...latencies.buckets],
  };
}

test('CSV stays text in a spreadsheet, and numbers stay numbers', async () => {
  const result = new StoredResult([
    { name: '=name', type: 'text', is_number: false },
    { name: 'n', type: 'numeric', is_number: true },
  ]);
  const rows = [
    ['=1+1', '-5'],
    [' @SUM(A1)', '-1.5e+10'],
    ['-5', null],
    ['', '1'],
    ['a,"b"\nc', '2'],
    ['x;=1+1', '3'],
    ['\t+1', '4'],
  ];
  for (const row of rows) result.add(row, () => true);
  expect((await text(csvOf(result))).split('\r\n')).toEqual([
    "'=name,n",
    "'=1+1,-5",
    "' @SUM(A1),-1.5e+10",
    "'-5,",
    '"",1',
    '"a,""b""\nc",2',
    `"x;'=1+1",3`,
    `"'\t'+1",4`,
    '',
  ]);
});

test("DuckDB's internal errors lose their stack trace", () => {
  const error = fromDuckDb(new Error('INTERNAL Error: oops\nPlease report it.\n\nStack Trace:\n\nlibduckdb.so(+0x1)'));
  expect([error.message, error.notes.detail]).toEqual(['oops', 'Please report it.']);
});

test('a page of rows keeps to its size, but never is empty', () => {
  const result = new StoredResult([]);
  for (const letter of 'abc') result.add([letter.repeat(1000)], () => true);
  expect([result.page(0, 10, 2500).length, result.page(2, 10, 1).length, result.page(3, 10, 1).length]).toEqual([
    2, 1, 0,
  ]);
});

test('room for results is taken from the account that stores the most', () => {
  const stored = (warehouse: string, bytes: number, endedAt?: number) => ({
    owner: { warehouse, user: 'alice' },
    result: { bytes },
    endedAt,
  });
  const all = [stored('a', 9, 1), stored('b', 4), stored('b', 0, 2), stored('b', 3, 3), stored('b', 3, 4)];
  expect(nextToEvict(all)).toBe(all[3]);
  expect(nextToEvict(all.slice(0, 4))).toBe(all[0]);
  expect(nextToEvict(all.slice(1, 3))).toBeUndefined();
});

test('the log is scanned backwards across chunks and files, without a line that was cut short', async () => {
  const lines = Array.from(
    { length: 3000 },
    (_, index) => `${index} ${index % 3 ? 'other' : 'wanted'} ${'é'.repeat(index % 400)}`,
  );
  const paths = ['a', 'b'].map((name) => join(dir, name));
  writeFileSync(join(dir, 'a'), `${lines.slice(0, 1500).join('\n')}\nwanted, but cut`);
  writeFileSync(join(dir, 'b'), `${lines.slice(1500).join('\n')}\n`);
  const found = [];
  for await (const line of linesBackwards(paths, undefined, { file: 'b', offset: Infinity }, 'wanted'))
    found.push(line);
  expect(found.map((line) => line.text)).toEqual(lines.filter((line) => line.includes('wanted')).reverse());
  const between = [];
  for await (const line of linesBackwards(paths, found[700]?.start, found[300]?.start as never, 'wanted'))
    between.push(line);
  expect(between).toEqual(found.slice(301, 701));
});

test('a percentile is within its bucket of the true value', () => {
  const { buckets } = sampleOf(
    'q',
    Array.from({ length: 1000 }, (_, index) => index + 1),
  );
  expect([percentileMs(buckets, 50), percentileMs(buckets, 99), percentileMs([], 50)]).toEqual([500, 990, null]);
});

test('a long step takes its percentiles from all its statements, across a restart too', async () => {
  const home = join(dir, 'restart');
  mkdirSync(home);
  const before = await History.open(home, log);
  before.add(2000, [sampleOf('q', Array(98).fill(1), 7)]);
  await before.save();
  const after = await History.open(home, log);
  after.add(30_000, [sampleOf('q', [1000, 1000], 2)]);
  const points = after.tiers['1h'].steps(30_000).flatMap(({ at, rows }) => rows.map((row) => pointOf(at, row)));
  expect(points).toMatchObject([{ at: 30_000, finished: 100, running: 7, p99_ms: 900 }]);
  expect(points[0]?.p95_ms).toBeLessThanOrEqual(1);
});

test('the history is bounded in steps and queues, and a damaged file only empties it', async () => {
  writeFileSync(join(dir, 'history-v1.json'), '{"5m":{"steps":[{"at":1}]');
  const history = await History.open(dir, log);
  const samples = Array.from({ length: 70 }, (_, index) => sampleOf(`q${index}`, [], index));
  for (let at = 2000; at <= 310_000; at += 2000) history.add(at, samples);
  const steps = history.tiers['5m'].steps(0);
  expect([steps.length, steps[0]?.rows.length, steps[0]?.rows[0]?.[1]]).toEqual([150, 64, 'q69']);
});
