import type { EngineValues } from '../config/engine-values.js';
import type { SpoolLimits } from '../spill/spool.js';

/** Queued on a socket. Without `sink.max-buffer-size` it is all that a slow client gets, since there may be thousands. */
export const SOCKET_BYTES = 256 * 1024;
/** Enough to keep a disk busy. */
const ON_THE_WAY_TO_DISK_BYTES = 512 * 1024;

/** How much may wait for a client that is slower than its server. */
export interface OutputLimits extends SpoolLimits {
  readonly socketBytes: number;
  readonly spills: boolean;
  /** More may wait than its socket holds. */
  readonly allowsBacklog: boolean;
}

const known = new WeakMap<EngineValues, OutputLimits>();

export function limitsOf(values: EngineValues): OutputLimits {
  const cached = known.get(values);
  if (cached) return cached;
  const spills = values['experimental.spill-enabled'] ?? false;
  const memoryBytes = values['sink.max-buffer-size'] ?? SOCKET_BYTES;
  const readAheadBytes = values['exchange.max-buffer-size'] ?? (spills ? ON_THE_WAY_TO_DISK_BYTES : 0);
  const total = memoryBytes + readAheadBytes;
  const socketBytes = Math.min(SOCKET_BYTES, total);
  const limits = { memoryBytes, readAheadBytes, socketBytes, spills, allowsBacklog: spills || total > socketBytes };
  known.set(values, limits);
  return limits;
}
