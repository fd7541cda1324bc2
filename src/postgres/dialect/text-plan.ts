import type { Config } from '../../config/config.js';
import { FactsBuilder } from '../../statement/facts.js';
import { type Plan, Residue } from '../../statement/plan.js';
import type { StatementShape } from '../../statement/shape.js';
import {
  CHEAP_OPERATORS,
  isKnownHarmless,
  mayBeBuiltin,
  residueOfCall,
  SEQUENCE_READERS,
  SEQUENCE_WRITERS,
} from './builtins.js';
import { lastingEffectOfCommand, lastingEffectOnDuckDb } from './lasting-effects.js';
import { detailsOf, type Statement, type Usage } from './statement.js';

export type Engine = 'postgres' | 'duckdb';

export const ENGINE_TYPES: Readonly<Record<Engine, readonly string[]>> = {
  postgres: ['postgres', 'PQE'],
  duckdb: ['duckdb'],
};

const FILE_FUNCTION = /^(?:read_\w+|parquet_\w+|(?:iceberg|delta)_scan|sniff_csv|glob)$/;
const FILE_NAME = /\.(?:parquet|csv|tsv|json|jsonl|ndjson)(?:\.gz|\.zst)?$/i;

/** Whether DuckDB would read or write a file for it. */
export function touchesFiles({ namesFile, functions, reads }: Usage): boolean {
  return (
    namesFile ||
    functions.some(({ name }) => FILE_FUNCTION.test(name)) ||
    reads.some(({ schema, name }) => FILE_NAME.test(schema === undefined ? name : `${schema}.${name}`))
  );
}

/** The plan that needs no catalog. It is never fixed, and assumes the worst of each name that it does not know. */
export function planFromText(statement: StatementShape, engine: Engine, config: Config): Plan {
  const { memo } = detailsOf(statement);
  const known = memo[engine];
  if (known?.config === config) return known.plan;
  const plan = makePlan(detailsOf(statement), engine, config);
  memo[engine] = { config, plan };
  return plan;
}

function makePlan(statement: Statement, engine: Engine, config: Config): Plan {
  const { usage } = statement;
  const facts = new FactsBuilder(config.storage);
  for (const table of usage.reads) facts.addTable(table, false);
  for (const table of usage.writes) facts.addTable(table, true);
  if (engine === 'duckdb' && touchesFiles(usage)) facts.addExternal();
  const callsUnknown = usage.functions.some(
    (routine) => !isKnownHarmless(routine) && !(mayBeBuiltin(routine) && hasKnownEffect(routine.name)),
  );
  let { residue } = usage;
  if (engine === 'postgres') {
    // Views, triggers and policies can hide calls.
    if (usage.reads.length + usage.writes.length > 0) residue = Math.max(residue, Residue.Incidental);
    if (callsUnknown) residue = Math.max(residue, Residue.Inspectable);
    residue = Math.max(residue, residueOfDefinition(statement));
  }
  const lastingEffect = engine === 'duckdb' ? lastingEffectOnDuckDb(statement) : lastingEffectUnseen(statement);
  return {
    lastingEffect,
    fitsReplica: lastingEffect === undefined && !usage.functions.some(({ name }) => SEQUENCE_WRITERS.has(name)),
    facts: facts.build(statement, ENGINE_TYPES[engine]),
    fixed: undefined,
    residue,
    customSettings: [],
    readsSequenceState: usage.functions.some(({ name }) => SEQUENCE_READERS.has(name)),
    advancesSequence:
      callsUnknown ||
      usage.writes.length > 0 ||
      statement.commandTag === 'DO' ||
      usage.functions.some(({ name }) => SEQUENCE_WRITERS.has(name)),
  };
}

function lastingEffectUnseen(statement: Statement): string | undefined {
  const { reads, writes, functions, operators } = statement.usage;
  const isPlain = functions.every(isKnownHarmless) && operators.every(({ name }) => CHEAP_OPERATORS.has(name));
  const isKnown = statement.parsed && isPlain && reads.length + writes.length === 0;
  return (
    lastingEffectOfCommand(statement) ?? (isKnown ? undefined : 'Sluice could not look its names up in the catalog')
  );
}

function hasKnownEffect(name: string): boolean {
  return residueOfCall(name) !== Residue.None || SEQUENCE_READERS.has(name) || SEQUENCE_WRITERS.has(name);
}

/** With `pg_temp` first in the search path, a CREATE makes a temporary object without saying so. */
export function residueOfDefinition({ changesCatalog, commandTag }: StatementShape): Residue {
  return changesCatalog && /^(?:CREATE|SELECT|EXPLAIN)/.test(commandTag) ? Residue.Inspectable : Residue.None;
}
