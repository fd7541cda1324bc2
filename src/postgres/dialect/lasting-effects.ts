import { Residue } from '../../statement/plan.js';
import type { Statement } from './statement.js';

// What a cancelled statement may have done that a rollback does not undo. Whatever is not known to be harmless counts.

const UNDONE_COMMANDS: ReadonlySet<string> = new Set([
  'SELECT',
  'INSERT',
  'UPDATE',
  'DELETE',
  'MERGE',
  'CREATE TABLE',
  'COPY',
  'EXECUTE',
]);

/** DuckDB has no procedural code, and its macros only combine its own functions. These act on the instance. */
const DUCKDB_COMMANDS =
  /checkpoint|logging|profiling|^(?:setseed|query|write_log|truncate_duckdb_logs|json_execute_serialized_sql)$/;

export function lastingEffectOfCommand(outer: Statement): string | undefined {
  const { action, commandTag, usage } = outer.action.kind === 'explain' ? (outer.action.inner as Statement) : outer;
  if (!UNDONE_COMMANDS.has(commandTag)) return `it is a ${commandTag} statement`;
  if (action.kind === 'copy-in') return 'it reads its data from the client';
  if (commandTag === 'COPY' && usage.namesFile) return 'it copies a file';
  return usage.residue >= Residue.Inspectable ? 'it changes its session' : undefined;
}

export function lastingEffectOnDuckDb(statement: Statement): string | undefined {
  const command = statement.usage.functions.find(({ name }) => DUCKDB_COMMANDS.test(name));
  if (statement.commandTag === 'COPY' && !statement.parsed) return 'it may copy a file';
  return lastingEffectOfCommand(statement) ?? (command && `it calls ${command.name}`);
}
