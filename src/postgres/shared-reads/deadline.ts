import type { AccountFacts } from '../server/greetings.js';
import { timeLimitOf } from '../server/time-limit.js';
import type { SharedRead } from './read.js';

/**
 * Times a held-up read from its arrival. The server starts its clock only when it reaches a read,
 * so reads that wait behind one another would otherwise add up their timeouts.
 */
export function startDeadline(read: SharedRead, facts: AccountFacts | undefined): NodeJS.Timeout | undefined {
  const limit = timeLimitOf(read.settings, facts);
  if (!limit) return undefined;
  const leftMs = Math.max(0, read.arrivedAt + limit.ms - performance.now());
  return setTimeout(() => read.settle('failed', limit.error), leftMs);
}
