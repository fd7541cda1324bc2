import type { LockTarget } from '../data/contract';

export function describeTarget({ table, row, mode }: LockTarget): string {
  if (table === null) return `a lock (${mode})`;
  return row === null ? `a lock on ${table}` : `row ${row} of ${table}`;
}
