import { SqlError } from '../../errors.js';
import type { AccountFacts } from '../server/greetings.js';
import type { SharedRead } from './read.js';

const UNITS_IN_MS: Readonly<Record<string, number>> = { us: 0.001, ms: 1, s: 1e3, min: 6e4, h: 3.6e6, d: 8.64e7 };

/**
 * Times a held-up read from its arrival. The server starts its clock only when it reaches a read,
 * so reads that wait behind one another would otherwise add up their timeouts.
 */
export function startDeadline(read: SharedRead, facts: AccountFacts | undefined): NodeJS.Timeout | undefined {
  const statementMs = timeoutOf(read, 'statement_timeout', facts?.statementTimeoutMs);
  const lockMs = timeoutOf(read, 'lock_timeout', facts?.lockTimeoutMs);
  const limitMs = Math.min(statementMs, lockMs);
  if (limitMs === Number.POSITIVE_INFINITY) return undefined;
  const error =
    lockMs < statementMs
      ? new SqlError('55P03', 'canceling statement due to lock timeout')
      : new SqlError('57014', 'canceling statement due to statement timeout');
  return setTimeout(() => read.settle('failed', error), Math.max(0, read.arrivedAt + limitMs - performance.now()));
}

function timeoutOf(read: SharedRead, name: string, accountDefault: number | undefined): number {
  const set = read.settings.values.get(name);
  const milliseconds = set === undefined ? accountDefault : Number.parseFloat(set) * unitOf(set);
  return milliseconds || Number.POSITIVE_INFINITY;
}

function unitOf(value: string): number {
  return UNITS_IN_MS[/[a-z]+(?=\s*$)/.exec(value)?.[0] ?? 'ms'] ?? 1;
}
