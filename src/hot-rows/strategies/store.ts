import type { Logger } from 'pino';
import type { Connection } from '../../own-connections/connection.js';
import type { CounterOptions } from './definition.js';
import type { Site, Target } from './site.js';
import type { Stamp } from './stamp.js';
import type { WriteBack } from './write-back.js';

/** One increment, as a store takes it. */
export interface Addition {
  readonly columns: readonly string[];
  /** For each column, in units of its last digit. */
  readonly deltas: readonly bigint[];
  readonly stamps: readonly Stamp[];
  readonly options: CounterOptions;
  /** Counts an update of the row in `sluice.hot_rows`. */
  readonly count: () => void;
}

/** Amounts that were acknowledged, and that the server will not take. */
export interface KeptAmounts {
  readonly id: string;
  readonly key: readonly string[];
  readonly amounts: ReadonlyMap<string, bigint>;
  readonly reason: string;
  /** Milliseconds since 1970. */
  readonly at: number;
}

export type Resolution = 'retry' | 'discard';

/** What a store needs from its table. */
export interface StoreHome {
  readonly site: Site;
  readonly log: Logger;
  /** Something failed, so what is known of the table's rows may no longer hold. */
  distrust(): void;
  /** Its failures or its trouble have changed. */
  review(): void;
}

/** Where a strategy holds a table's amounts until they reach their rows. */
export interface Store {
  readonly writeBack: WriteBack;
  /** Whether it can take another increment now. */
  readonly hasRoom: boolean;
  /** Nothing is due, kept or on its way, as far as the gateway knows. */
  readonly isEmpty: boolean;
  /** Makes ready for increments of a row that exists. Throws if it cannot take them. */
  prepare(connection: Connection, target: Target): Promise<void>;
  kept(): KeptAmounts[];
  /** If it throws, the amounts are still kept. */
  resolve(id: string, resolution: Resolution): Promise<void>;
  /** Removes what it has made, and calls `forget` at the point from which a restart needs none of it. */
  remove(forget: () => Promise<void>): Promise<void>;
  close(): Promise<void>;
}
