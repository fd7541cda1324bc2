import { bigResult, type Load, pointReads, transactions } from './loads.js';
import type { SideName } from './sides.js';

export interface Targets {
  readonly name: string;
  readonly load: Pick<Load, 'unit'>;
  readonly peer: string;
  /** Ratios of Sluice's throughput to the peer's. */
  readonly target: number;
  readonly goal?: number;
}

export interface Scenario extends Targets {
  readonly load: Load;
  readonly peer: SideName;
}

export const SCENARIOS: readonly Scenario[] = [
  { name: 'point-read', load: pointReads(64, 'simple'), peer: 'PgBouncer', target: 1.5, goal: 3 },
  // Debian 12's PgBouncer cannot pool prepared statements.
  { name: 'point-read-prepared', load: pointReads(64, 'prepared'), peer: 'direct', target: 1, goal: 1.5 },
  { name: 'one-client', load: pointReads(1, 'simple'), peer: 'PgBouncer', target: 0.85, goal: 1.2 },
  { name: 'transactions', load: transactions(64), peer: 'PgBouncer', target: 0.85, goal: 1.3 },
  { name: 'big-result', load: bigResult, peer: 'PgBouncer', target: 0.8, goal: 1 },
];
