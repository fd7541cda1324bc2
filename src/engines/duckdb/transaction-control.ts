import { GatewayError } from '../../errors.js';
import type { TransactionControl } from '../engine.js';
import type { Cursor } from './cursor.js';
import { bare } from './lexer.js';

/** Undefined for any other statement. */
export function transactionControl(cursor: Cursor): TransactionControl | undefined {
  if (cursor.accept('start', 'transaction')) {
    return { action: 'begin', command: 'START TRANSACTION', readOnly: transactionModes(cursor) };
  }
  const verb = bare(cursor.next());
  if (!cursor.accept('work')) cursor.accept('transaction');
  if (verb === 'begin') return { action: 'begin', command: 'BEGIN', readOnly: transactionModes(cursor) };
  // Other forms, such as ROLLBACK TO, are refused when their turn comes.
  cursor.accept('and', 'no', 'chain');
  if (!cursor.done) return undefined;
  if (verb === 'commit' || verb === 'end') return { action: 'commit', command: 'COMMIT' };
  if (verb === 'rollback' || verb === 'abort') return { action: 'rollback', command: 'ROLLBACK' };
  return undefined;
}

/** Reads them to the end, and says whether they ask for READ ONLY, READ WRITE or neither. */
export function transactionModes(cursor: Cursor): boolean | undefined {
  let readOnly: boolean | undefined;
  while (!cursor.done) {
    if (cursor.accept('read', 'only')) readOnly = true;
    else if (cursor.accept('read', 'write')) readOnly = false;
    else if (cursor.accept('isolation', 'level')) {
      if (cursor.accept('serializable')) throw notSerializable();
      if (!cursor.accept('read', 'committed') && !cursor.accept('read', 'uncommitted')) {
        cursor.expect('repeatable', 'read');
      }
    } else if (!cursor.accept('not', 'deferrable')) cursor.expect('deferrable');
    cursor.accept(',');
  }
  return readOnly;
}

export function notSerializable(): GatewayError {
  return new GatewayError('not-supported', 'DuckDB has no SERIALIZABLE isolation: transactions are REPEATABLE READ');
}
