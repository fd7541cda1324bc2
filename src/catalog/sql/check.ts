import { commandOf } from '../../engines/duckdb/commands.js';
import { bare, isName, type Token } from '../../engines/duckdb/lexer.js';
import { SqlError } from '../../errors.js';
import { checkSignalCalls } from './signal-calls.js';

/**
 * Functions that would write to the gateway's own output or describe its host, and those that run SQL unseen by
 * this check. Other users' rows do not depend on it: they are never in the sandbox.
 */
const REFUSED_FUNCTION =
  /^(enable_|disable_|duckdb_|pragma_|arrow_scan)|_external_resource|^(query|query_table|json_execute_serialized_sql)$/i;

export function checkQuery(tokens: readonly Token[]): void {
  const { name } = commandOf(tokens);
  if (name === 'EXPLAIN') throw new SqlError('0A000', 'a statement that Sluice answers itself has no plan to explain');
  if (name !== 'SELECT') throw new SqlError('42501', `system tables are read-only, and take SELECT but not ${name}`);
  const refused = tokens.find(
    (token, at) => isName(token) && bare(tokens[at + 1]) === '(' && REFUSED_FUNCTION.test(token.value),
  );
  if (refused) throw new SqlError('42501', `a query on system tables may not call ${refused.value}`);
  checkSignalCalls(tokens);
}
