import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { expect, test } from 'vitest';
import { readDefinitions } from '../../../src/catalog/definition-file.js';
import { Journal } from '../../../src/hot-rows/strategies/batches/journal.js';
import { emptyParcel, type Parcel } from '../../../src/hot-rows/strategies/batches/parcel.js';
import { scratch, scratchFile } from '../../support/scratch.js';

function parcelOf(batch: number, key: string, units: bigint): Parcel {
  return { ...emptyParcel(['epoch', batch, [key]]), amounts: new Map([['cnt', units]]) };
}

/** `held` is what it was found to hold, and what it is told is outstanding. */
async function openJournal(file: string) {
  const journal = await Journal.open(file, pino({ enabled: false }));
  const held: Parcel[] = [];
  await journal.load({ adopt: (parcels) => void held.push(...parcels), outstanding: () => held });
  const record = (parcel: Parcel): void => journal.record([parcel], (receipt) => expect(receipt).toBe('recorded'));
  return { journal, held, record };
}

test('a journal that has grown is written anew with only what is outstanding', async () => {
  const file = join(scratch().dir, 'journal');
  const { journal, held, record } = await openJournal(file);
  const written = parcelOf(1, 'k'.repeat(3 << 20), 1n);
  held.push({ ...parcelOf(2, 'kept', 5n), failure: { reason: 'the row no longer exists', at: 1 } });
  record(written);
  await journal.strike([written]);
  await journal.sync();
  record(parcelOf(3, 'new\nline', 2n ** 60n));
  record(parcelOf(3, 'new\nline', -1n));
  await journal.close();
  expect(statSync(file).size).toBeLessThan(1000);
  expect((await openJournal(file)).held).toEqual([...held, parcelOf(3, 'new\nline', 2n ** 60n - 1n)]);
});

test('a journal that a full disk refuses leaves no draft', async () => {
  const { dir } = scratch();
  symlinkSync('/dev/full', join(dir, 'journal.new'));
  await expect(openJournal(join(dir, 'journal'))).rejects.toThrow('ENOSPC');
  expect(readdirSync(dir)).toEqual([]);
});

test('a damaged line of a journal costs only its own amounts, and a copy is kept', async () => {
  const file = join(scratch().dir, 'journal');
  const { journal, record } = await openJournal(file);
  for (const key of ['first', 'second', 'third']) record(parcelOf(1, key, 1n));
  await journal.close();
  writeFileSync(file, readFileSync(file, 'utf8').replace('second', 'secund'));
  expect((await openJournal(file)).held).toEqual([parcelOf(1, 'first', 1n), parcelOf(1, 'third', 1n)]);
  expect(existsSync(`${file}.damaged`)).toBe(true);
});

test('a definitions file of format 2 opens', async () => {
  const definitions = { queues: [], warehouses: [], userDefaults: [], defaultWarehouse: 'replica' };
  const sha256 = createHash('sha256').update(JSON.stringify(definitions)).digest('hex');
  const file = scratchFile('definitions.json', JSON.stringify({ format: 2, sha256, definitions }));
  expect(await readDefinitions(file)).toEqual(definitions);
});
