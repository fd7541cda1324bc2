import { crc32 } from 'node:zlib';
import type { Stamp } from '../stamp.js';
import { addAmount, nameOf, type Parcel, type ParcelName, ParcelSet } from './parcel.js';

const FORMAT = 1;
export const HEADER = `sluice counter journal ${FORMAT}\n`;

export type Entry =
  | readonly ['add', ParcelName, amounts: readonly (readonly [string, string])[], stamps: readonly Stamp[]]
  | readonly ['keep', ParcelName, Parcel['failure']]
  | readonly ['strike', ParcelName];

export interface JournalContent {
  readonly parcels: Parcel[];
  /** Where the last whole line ends. */
  readonly length: number;
  readonly damagedLines: number;
}

export function additionOf(parcel: Parcel): Entry {
  const amounts = [...parcel.amounts].map(([column, units]) => [column, String(units)] as const);
  return ['add', nameOf(parcel), amounts, [...parcel.stamps.values()]];
}

function checksum(text: string): string {
  return crc32(text).toString(16).padStart(8, '0');
}

/** The entries of one line count together or not at all. */
export function encodeLine(entries: readonly Entry[]): string {
  const text = JSON.stringify(entries);
  return `${checksum(text)} ${text}\n`;
}

export function encodeJournal(parcels: Iterable<Parcel>): string {
  const lines = [...parcels].map((parcel) =>
    encodeLine([additionOf(parcel), ...(parcel.failure ? [['keep', nameOf(parcel), parcel.failure] as const] : [])]),
  );
  return HEADER + lines.join('');
}

/** What follows the last line end is a write that was cut short, and so was never acknowledged. */
export function decodeJournal(bytes: Buffer, file: string): JournalContent {
  const length = bytes.lastIndexOf('\n') + 1;
  const [header = '', ...lines] = bytes.toString('utf8', 0, length).split('\n').slice(0, -1);
  if (`${header}\n` !== HEADER) {
    const why = /^sluice counter journal \d+$/.test(header) ? 'was written by a newer Sluice' : 'is damaged';
    throw new Error(`${file} ${why}. Remove it to start without the increments that it may hold.`);
  }
  const parcels = new ParcelSet();
  const sound = lines.filter((line) => line.length > 9 && line.slice(0, 8) === checksum(line.slice(9)));
  for (const entry of sound.flatMap((line): Entry[] => JSON.parse(line.slice(9)))) {
    const parcel = parcels.named(entry[1]);
    if (entry[0] === 'strike') parcel.amounts.clear();
    else if (entry[0] === 'keep') parcel.failure = entry[2];
    else {
      for (const [column, units] of entry[2]) addAmount(parcel, column, BigInt(units));
      for (const stamp of entry[3]) parcel.stamps.set(stamp.column, stamp);
    }
  }
  const left = [...parcels.values()].filter(({ amounts }) => amounts.size > 0);
  return { parcels: left, length, damagedLines: lines.length - sound.length };
}
