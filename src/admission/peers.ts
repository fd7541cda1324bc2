import type { Rate } from './rate-limit.js';

/** The other gateways of a cluster, as admission sees them. */
export interface Peers {
  /** A limit has changed, or a statement waits for one that this gateway does not have all of. */
  onPressure(): void;
  /** A statement has left a limit that this gateway does not have all of. */
  onRelief(): void;
  rate(key: string, perSecond: number): Rate;
}

/** A limit on running statements that all gateways share, as it stands on this one. */
export interface SharedLimit {
  /** The same on every gateway. */
  readonly key: string;
  readonly limit: number;
  /** The part of it that this gateway may use. */
  readonly allowed: number;
  readonly running: number;
  /** Those that no narrower limit holds back. */
  readonly waiting: number;
  readonly longestWaitMs: number;
  /** There may be very many of its kind, so an idle one is not kept. */
  readonly isFleeting?: boolean;
  /** Running statements keep their slots. */
  allow(slots: number): void;
}

export function keyOf(kind: 'queue' | 'user' | 'slots' | 'rate', ...names: string[]): string {
  return JSON.stringify([kind, ...names]);
}
