import { type Plan, Residue, type TableName } from '../../statement/plan.js';
import type { StatementShape } from '../../statement/shape.js';
import type { RowAccess } from '../access.js';
import type { RowJob } from '../job.js';
import type { CounterTable } from './counter-table.js';
import type { RowName } from './known-rows.js';

/** A longer text may have been cut before the word that matters. */
const LONGEST_WHOLE_TEXT = 60_000;

/** What a job may do to a table. */
export interface Touch {
  readonly table: CounterTable;
  /** Undefined: any row. */
  readonly row: RowName | undefined;
  /** It changes or locks rows that exist. */
  readonly writes: boolean;
  /** It must not run before what has been acknowledged. Otherwise it only had better not. */
  readonly isStrict: boolean;
}

/** Where a schema is unknown, or a server ignores case, it errs towards yes. */
function names(list: readonly TableName[], { definition }: CounterTable, inAnySchema = false): boolean {
  const isLike = (a: string, b: string): boolean => a.length === b.length && a.toLowerCase() === b.toLowerCase();
  return list.some(
    ({ schema, name }) =>
      isLike(name, definition.name) && (inAnySchema || isLike(schema ?? definition.schema, definition.schema)),
  );
}

export function reads({ facts }: Plan, table: CounterTable): boolean {
  return names(facts.readTables, table);
}

function onlyInserts({ commandTag, normalized }: StatementShape): boolean {
  return (
    commandTag === 'INSERT' &&
    normalized.length < LONGEST_WHOLE_TEXT &&
    !/\b(?:update|delete|merge|overwrite)\b/i.test(normalized)
  );
}

/** MySQL's table locks count, or their holder would wait for amounts that were acknowledged under them. */
function mayDoAnything({ changesCatalog, changesAccess, commandTag }: StatementShape): boolean {
  return changesCatalog || changesAccess || /^(?:CALL|DO|TRUNCATE)\b|^(?:LOCK|FLUSH)$/.test(commandTag);
}

/** A trigger or a function may use a table that the plan does not list. A MySQL plan says outright whether any runs. */
function mayRunCode({ facts, lastingEffect, runsStoredCode }: Plan & { readonly runsStoredCode?: boolean }): boolean {
  return facts.command !== undefined && (runsStoredCode ?? lastingEffect !== undefined);
}

/** The plan of an EXECUTE is that of the prepared statement, which on MySQL may be a CALL, DDL or an unknown text. */
function executesUnknown({ plans, run }: RowJob): boolean {
  const executes = run.text.shape.statements.some(({ action }) => action.kind === 'execute');
  return executes && plans.some((plan) => plan.facts.command === undefined || mayRunCode(plan));
}

/** MySQL's reads that list no table in their plans. */
function readsUnlisted({ commandTag }: StatementShape): boolean {
  return commandTag === 'HANDLER' || commandTag === 'CHECKSUM';
}

/** A `set_config` that lasts only for the transaction leaves no residue, so the text is asked too. */
export function changesSettings({ plans, run }: RowJob): boolean {
  const sets = ({ commandTag, normalized }: StatementShape): boolean =>
    /^(?:SET|RESET|USE)\b/.test(commandTag)
      ? !/^set transaction\b/i.test(normalized)
      : normalized.includes('set_config');
  return plans.some(({ residue }) => residue >= Residue.Inspectable) || run.text.shape.statements.some(sets);
}

/** `row` is given if the job is a point statement on this table. */
export function touchOf(
  job: RowJob,
  table: CounterTable,
  row: RowAccess | undefined,
  inAnySchema: boolean,
): Touch | undefined {
  const { plans } = job;
  const { statements } = job.run.text.shape;
  const isWritten = plans.some(({ facts }) => names(facts.writeTables, table, inAnySchema));
  if (row) return { table, row: table.nameOf(row), writes: isWritten || row.plan.form.locks, isStrict: true };
  const isRead = plans.some(({ facts }) => names(facts.readTables, table, inAnySchema));
  const locks = isRead && statements.some(({ normalized }) => /\bfor (?:no key )?update\b/i.test(normalized));
  if (locks || (isWritten && !statements.every(onlyInserts)))
    return { table, row: undefined, writes: true, isStrict: true };
  if (statements.some(mayDoAnything) || executesUnknown(job))
    return { table, row: undefined, writes: true, isStrict: false };
  const mayRead = isRead || plans.some(mayRunCode) || statements.some(readsUnlisted);
  return mayRead ? { table, row: undefined, writes: false, isStrict: isRead && job.isPoint } : undefined;
}
