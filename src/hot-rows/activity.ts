import type { StrategyName } from './strategies/strategy.js';

/** One row of `sluice.hot_rows`. */
export interface RowActivity {
  readonly warehouse: string;
  readonly database: string;
  readonly schema: string;
  readonly table: string;
  /** Such as `id = 1`. */
  readonly key: string;
  /** Those of its last increment. */
  readonly counters: readonly string[];
  readonly strategy: StrategyName;
  readonly statements: number;
  readonly updates: number;
  /** How many statements have waited in the gateway, and for how long together. */
  readonly waits: number;
  readonly waitedMs: number;
  /** How many do now, and for how long the oldest of them has. */
  readonly waiting: number;
  readonly longestWaitMs: number;
  /** Why the last statement that could not be merged was not. */
  readonly reason: string | undefined;
  readonly digest: string;
  /** A `performance.now()` reading. */
  readonly lastSeenAt: number;
}
