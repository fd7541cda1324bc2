import { SqlError } from '../../errors.js';
import type { TimeLimit } from '../../hot-rows/job.js';
import type { AccountFacts } from './greetings.js';
import type { Settings } from './settings.js';

const UNITS_IN_MS: Readonly<Record<string, number>> = { us: 0.001, ms: 1, s: 1e3, min: 6e4, h: 3.6e6, d: 8.64e7 };
const LOCK_TIMEOUT: SqlError = new SqlError('55P03', 'canceling statement due to lock timeout');
const STATEMENT_TIMEOUT: SqlError = new SqlError('57014', 'canceling statement due to statement timeout');

/** What would end a statement that waits for a lock on the server, for one that waits in the gateway instead. */
export function timeLimitOf(settings: Settings, facts: AccountFacts | undefined): TimeLimit | undefined {
  const statementMs = timeoutOf(settings, 'statement_timeout', facts?.statementTimeoutMs);
  const lockMs = timeoutOf(settings, 'lock_timeout', facts?.lockTimeoutMs);
  if (lockMs < statementMs) return { ms: lockMs, error: LOCK_TIMEOUT };
  return statementMs < Number.POSITIVE_INFINITY ? { ms: statementMs, error: STATEMENT_TIMEOUT } : undefined;
}

function timeoutOf(settings: Settings, name: string, accountDefault: number | undefined): number {
  const set = settings.values.get(name);
  const milliseconds = set === undefined ? accountDefault : Number.parseFloat(set) * unitOf(set);
  return milliseconds || Number.POSITIVE_INFINITY;
}

function unitOf(value: string): number {
  return UNITS_IN_MS[/[a-z]+(?=\s*$)/.exec(value)?.[0] ?? 'ms'] ?? 1;
}
