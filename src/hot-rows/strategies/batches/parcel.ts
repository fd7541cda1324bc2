import { createHash } from 'node:crypto';
import type { Stamp } from '../stamp.js';

/**
 * One row's share of one batch: the unit that is written exactly once. Batches are numbered within an epoch, which has
 * one writer and is never used again, so a ledger that has lost its tail cannot give an old number to new amounts.
 */
export interface Parcel {
  readonly epoch: string;
  readonly batch: number;
  readonly key: readonly string[];
  /** By column, in units of its last digit. */
  readonly amounts: Map<string, bigint>;
  readonly stamps: Map<string, Stamp>;
  failure: { readonly reason: string; readonly at: number } | undefined;
}

export type ParcelName = readonly [epoch: string, batch: number, key: readonly string[]];

export function emptyParcel([epoch, batch, key]: ParcelName): Parcel {
  return { epoch, batch, key, amounts: new Map(), stamps: new Map(), failure: undefined };
}

export function nameOf({ epoch, batch, key }: Parcel): ParcelName {
  return [epoch, batch, key];
}

/** Of a fixed length, whatever the key is. */
export function hashOf(name: unknown): string {
  return createHash('sha256').update(JSON.stringify(name)).digest('hex').slice(0, 32);
}

export function addAmount({ amounts }: Parcel, column: string, units: bigint): void {
  amounts.set(column, (amounts.get(column) ?? 0n) + units);
}

export function addParcel(sum: Parcel, later: Parcel): void {
  for (const [column, units] of later.amounts) addAmount(sum, column, units);
  for (const [column, stamp] of later.stamps) sum.stamps.set(column, stamp);
}

/** Puts parcels together again from the pieces that a ledger holds. */
export class ParcelSet extends Map<string, Parcel> {
  named(name: ParcelName): Parcel {
    const id = JSON.stringify(name);
    const parcel = this.get(id) ?? emptyParcel(name);
    this.set(id, parcel);
    return parcel;
  }
}
