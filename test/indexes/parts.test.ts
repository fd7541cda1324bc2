import { join } from 'node:path';
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { INDEXES } from '../../src/config/registry/engine/indexes.js';
import type { LoadedIndex } from '../../src/indexes/definition.js';
import { KINDS } from '../../src/indexes/definition.js';
import { numberKey } from '../../src/indexes/keys.js';
import { Dictionary, type KeyBatch } from '../../src/indexes/kinds/kind.js';
import { IndexCache } from '../../src/indexes/storage/cache.js';
import { Damage, decodeDefinition, decodeIndex, encodeIndex } from '../../src/indexes/storage/format.js';
import { openEngine } from '../engines/embedded.js';
import { scratch } from '../support/scratch.js';

const DATA: LoadedIndex = {
  basis: { kind: 'minmax', reader: 'read_parquet([])', column: 'id', type: 'BIGINT' },
  keys: ['a', '\u00ff\u0100'],
  files: new Map([
    ['/é.parquet', { stamp: '1,2,3,4', shape: 's', summary: Uint32Array.of(0, 1) }],
    ['/empty.parquet', { stamp: '5,6,7,8', shape: 's', summary: new Uint32Array(0) }],
    ['/other.parquet', { stamp: '9,9,9,9', shape: 't', summary: undefined }],
  ]),
  bytes: 100,
};

/** As the first release wrote them, for a file with the ids -7 and 12. */
const DEFINITION_1 =
  '{"format":1,"sha256":"79942dce27924ee9993545f80038d8d327c6672a23bfadd6560203ea93bb7663","definition":{"kind":"bloom","schema":"public","view":"events","column":"id"}}';
const INDEX_1 =
  'U0xVSUNFSVgBAAAAiAAAAHsiYmFzaXMiOnsia2luZCI6ImJsb29tIiwicmVhZGVyIjoicmVhZF9wYXJxdWV0KFtdKSIsImNvbHVtbiI6ImlkIiwidHlwZSI6IkJJR0lOVCJ9LCJrZXlzIjpbXSwiZmlsZXMiOltbIi9hLnBhcnF1ZXQiLCIxLDIsMyw0IiwicyIsMTZdXX0EAAACIgAAAAABIAAAIEAAAAIAQAAAABAAAAAAAgAQAQAQAQAAIhAEAAEAAAAAAAAAACAgAAABAIAAAAAAAAgQdNCnUyGqeG+5DaeSd2npQe1QfScdcYJdex/k6D2hdx8=';

afterEach(() => void vi.useRealTimers());

test('no more indexes load at once than loading-threads says', async () => {
  const started: (() => void)[] = [];
  const read = () => new Promise<LoadedIndex>((resolve) => started.push(() => resolve(DATA)));
  const cache = new IndexCache({ 'hetu.heuristicindex.filter.cache.loading-threads': 2 }, read);
  const loads = [{}, {}, {}].map((index) => cache.load(index));
  await new Promise(setImmediate);
  expect(started).toHaveLength(2);
  started[0]?.();
  await vi.waitFor(() => expect(started).toHaveLength(3));
  for (const finish of started) finish();
  await Promise.all(loads);
  expect(cache.counts.loads).toBe(3);
  cache.close();
});

test.each([true, false])('with soft-reference %s, a lack of memory empties the cache or does not', (isSoft) => {
  vi.useFakeTimers();
  let isShort = false;
  const values = { 'hetu.heuristicindex.filter.cache.soft-reference': isSoft };
  const cache = new IndexCache(
    values,
    async () => DATA,
    () => isShort,
  );
  const index = {};
  cache.put(index, DATA);
  vi.advanceTimersByTime(2000);
  expect(cache.peek(index)).toBe(DATA);
  isShort = true;
  vi.advanceTimersByTime(2000);
  expect(cache.peek(index)).toBe(isSoft ? undefined : DATA);
  cache.close();
});

test('a stored index reads back, and any changed or missing byte is noticed', async () => {
  const bytes = Buffer.concat(await encodeIndex(DATA));
  expect(await decodeIndex(bytes)).toEqual({ ...DATA, bytes: bytes.length });
  const harm = fc.asyncProperty(fc.nat(bytes.length - 1), fc.integer({ min: 1, max: 255 }), async (at, bits) => {
    const changed = Buffer.from(bytes);
    changed.writeUInt8(changed.readUInt8(at) ^ bits, at);
    await expect(decodeIndex(changed)).rejects.toThrow(Damage);
    await expect(decodeIndex(bytes.subarray(0, at))).rejects.toThrow(Damage);
  });
  await fc.assert(harm, { seed: 1, numRuns: 200 });
});

test('a bloom index of format 1 still finds its values', async () => {
  expect(decodeDefinition(DEFINITION_1)).toEqual({ kind: 'bloom', schema: 'public', view: 'events', column: 'id' });
  const summary = (await decodeIndex(Buffer.from(INDEX_1, 'base64'))).files.get('/a.parquet')?.summary as Uint32Array;
  const holds = async (id: bigint) => (await KINDS.bloom.matcher({ points: [numberKey(id)] }, []))?.(summary);
  expect(await Promise.all([-7n, 12n, 13n].map(holds))).toEqual([true, true, false]);
});

test('a bloom filter misses none of its values, and matches few others', async () => {
  const keys = Array.from({ length: 25_000 }, (_, id) => numberKey(BigInt(id)));
  async function* batches(): AsyncIterable<KeyBatch> {
    yield { keys: keys.slice(0, 5000), total: 5000 };
  }
  const summary = await KINDS.bloom.summarize(batches(), new Dictionary());
  const found: boolean[] = [];
  for (const key of keys) found.push((await KINDS.bloom.matcher({ points: [key] }, []))?.(summary) === true);
  expect(found.slice(0, 5000)).not.toContain(false);
  expect(found.slice(5000).filter(Boolean).length).toBeLessThan(8);
});

test('the store cannot be on HDFS, or where SQL could write', async () => {
  const { type } = INDEXES['hetu.heuristicindex.indexstore.uri'];
  expect(() => type.parse('hdfs://name/indexes', '/')).toThrow('no HDFS client');
  const { dir, remove } = scratch();
  await expect(openEngine(dir, [join(dir, 'indexes', 'ids')])).rejects.toThrow('would expose the index store');
  await remove();
});
