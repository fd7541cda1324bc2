import type { MemoryAmount } from '../../../admission/memory-pool.js';
import { SqlError } from '../../../errors.js';
import { PATHS } from './spill.js';

/** The limits that a statement ran under. */
export interface Bounds {
  readonly memory: MemoryAmount | undefined;
  readonly spill: MemoryAmount | undefined;
  /** The property that forbids it to spill. */
  readonly noSpill: string | undefined;
}

/** Puts the property in place of DuckDB's advice, which is about settings that no client can change. */
export function explainShortage(error: SqlError, { memory, spill, noSpill }: Bounds): SqlError {
  const { sqlState, message } = error;
  if (sqlState === '58030' && /duckdb_temp_.*(No space left|quota exceeded|File too large)/i.test(message)) {
    return new SqlError('53100', `the query could not spill: there is no room in ${PATHS}`, { detail: message });
  }
  if (sqlState !== '53200') return error;
  const couldNotSpill = message.startsWith('failed to offload');
  if (couldNotSpill && spill && noSpill === undefined) {
    return new SqlError('53100', `the query spilled more than it may (${spill.cause})`, { detail: message });
  }
  const causes = [memory?.cause, noSpill].filter((cause) => cause !== undefined);
  if (causes.length === 0 || (couldNotSpill && noSpill === undefined)) return error;
  return new SqlError('53200', `the query exceeded its memory limit (${causes.join(', ')})`, {
    detail: couldNotSpill ? undefined : message,
  });
}
