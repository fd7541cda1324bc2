import { NameSet } from '../../statement/facts.js';
import { Residue, type TableName } from '../../statement/plan.js';
import { isKnownHarmless, SEQUENCE_READERS } from './builtins.js';
import type { Catalog, Routine } from './catalog.js';
import { isTrusted } from './effects.js';
import type { Statement } from './statement.js';
import { words } from './tokens.js';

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

/** Volatile only because their results vary. */
const HARMLESS_VOLATILE = words(`
  pg_sleep_for pg_sleep_until timeofday random_normal array_sample array_shuffle
  pg_relation_size pg_table_size pg_indexes_size pg_total_relation_size pg_database_size pg_is_in_recovery`);

/** DuckDB has no procedural code, and its macros only combine its own functions. These act on the instance. */
const DUCKDB_COMMANDS =
  /checkpoint|logging|profiling|^(?:setseed|query|write_log|truncate_duckdb_logs|json_execute_serialized_sql)$/;

const MAX_CALLS = 2000;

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

/** Follows calls through the bodies of stable and immutable functions, which may call volatile ones. */
export function lastingEffectOfCalls(calls: readonly TableName[], catalog: Catalog): string | undefined {
  const seen = new NameSet();
  const pending = [...calls];
  for (const call of pending) {
    if (!seen.add(call)) continue;
    if (SEQUENCE_READERS.has(call.name)) return `it calls ${call.name}, which depends on its session`;
    for (const routine of catalog.routines(call)) {
      if (!isHarmless(routine, call.name)) return `it calls ${call.name}, which may have a lasting effect`;
      for (const nested of routine.calls) pending.push(nested);
    }
    if (pending.length > MAX_CALLS) return 'it calls too many functions to check';
  }
  return undefined;
}

function isHarmless(routine: Routine, name: string): boolean {
  // These run a query that is named in a string.
  if (routine.isBuiltin && name.includes('_to_xml')) return false;
  if (!routine.isVolatile) return true;
  return isTrusted(routine, name) && (HARMLESS_VOLATILE.has(name) || isKnownHarmless({ schema: undefined, name }));
}
