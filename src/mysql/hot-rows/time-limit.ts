import type { TimeLimit } from '../../hot-rows/job.js';
import { MysqlError } from '../protocol/errors.js';

/** No timer waits longer. */
const LONGEST_MS = 2 ** 31 - 1;
const LOCK_WAIT = new MysqlError(1205, 'HY000', 'Lock wait timeout exceeded; try restarting transaction');
const STATEMENT_TIME = new MysqlError(1969, '70100', 'Query execution was interrupted (max_statement_time exceeded)');
const EXECUTION_TIME = new MysqlError(
  3024,
  'HY000',
  'Query execution was interrupted, maximum statement execution time exceeded',
);

/** The first limit that a statement which waits for a row would meet. Each server has one of the last two variables. */
export function timeLimitOf(setting: (name: string) => string | undefined, isSelect: boolean): TimeLimit | undefined {
  const lockWaitMs = 1000 * Number(setting('innodb_lock_wait_timeout'));
  const statementMs = 1000 * Number(setting('max_statement_time'));
  const executionMs = isSelect ? Number(setting('max_execution_time')) : 0;
  let first = lockWaitMs <= LONGEST_MS ? { ms: lockWaitMs, error: LOCK_WAIT } : undefined;
  if (statementMs > 0 && statementMs <= (first?.ms ?? LONGEST_MS)) first = { ms: statementMs, error: STATEMENT_TIME };
  if (executionMs > 0 && executionMs <= (first?.ms ?? LONGEST_MS)) first = { ms: executionMs, error: EXECUTION_TIME };
  return first;
}
