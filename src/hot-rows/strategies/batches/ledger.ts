import type { Parcel } from './parcel.js';

/** `refused`: it certainly holds none of the amounts. */
export type Receipt = 'recorded' | 'refused' | 'unknown';

/** What a ledger needs from the batches that it keeps a copy of. */
export interface LedgerOwner {
  /** Takes the parcels that the ledger was found to hold. */
  adopt(parcels: Iterable<Parcel>): void;
  /** All that is neither written nor discarded. */
  outstanding(): Iterable<Parcel>;
}

/** Keeps acknowledged amounts where they outlive the gateway. Writing needs only the copy in memory. */
export interface Ledger {
  readonly isWritable: boolean;
  /** Whether the owner has been given what an earlier run left. */
  readonly isLoaded: boolean;
  /** Settles after the first attempt at that. */
  load(owner: LedgerOwner): Promise<void>;
  /** Adds to parcels of one epoch. */
  record(parcels: readonly Parcel[], done: (receipt: Receipt) => void): void;
  /** Notes a parcel's `failure`. */
  keep(parcel: Parcel): Promise<void>;
  strike(parcels: readonly Parcel[]): Promise<void>;
  /** Makes what it has recorded last through a power loss, if that is up to the gateway. */
  sync(): Promise<void>;
  close(): Promise<void>;
  remove(): Promise<void>;
}
