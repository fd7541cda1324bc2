import { SqlError } from '../../errors.js';

const INVALIDATED = '57P02';
/** A checkpoint can fail after the commit that began it. */
const FATAL = '08007';

/** DuckDB gives only a text, which starts with the error's class. The first match wins. */
const SQL_STATES: readonly (readonly [RegExp, string])[] = [
  [/^FATAL.*database has been invalidated/, INVALIDATED],
  [/^FATAL/, FATAL],
  [/^(Parser|Syntax)/, '42601'],
  [/^INTERRUPT/i, '57014'],
  [/^Permission|Unique file handle conflict|^Invalid Input.*configuration has been locked/, '42501'],
  [/^(Constraint|Transaction).*(duplicate key|unique constraint|contains duplicates)/i, '23505'],
  [/^Constraint.*NOT NULL/, '23502'],
  [/^Constraint.*CHECK/, '23514'],
  [/^Constraint.*foreign key/i, '23503'],
  [/^Constraint/, '23000'],
  [/^Transaction.*conflict/i, '40001'],
  [/^(Transaction|Invalid Input).*read-only mode/, '25006'],
  [/^Transaction.*is aborted/, '25P02'],
  [/^Transaction.*No space left/, '53100'],
  [/^Transaction.*Failed to commit/, '40000'],
  [/^Transaction/, '25000'],
  [/^Catalog Error: Column.*already exists/, '42701'],
  [/^Catalog Error: Schema.*already exists/, '42P06'],
  [/^Catalog Error: (Table|View|Index|Sequence).*already exists/, '42P07'],
  [/^Catalog.*already exists/, '42710'],
  [/^Catalog Error: [\w ]*Function with name|^Binder.*No function matches|^Binder.*Cannot compare/, '42883'],
  [/^Catalog Error: (Table|View|Sequence) with name|^Binder.*Referenced table/, '42P01'],
  [/^Catalog Error: Schema with name/, '3F000'],
  [/^Catalog.*does not exist/, '42704'],
  [/^Dependency/, '2BP01'],
  [/^Binder.*(Referenced (update )?column|does not have a column)/, '42703'],
  [/^Binder.*Ambiguous reference/, '42702'],
  [/^Binder.*must appear in the GROUP BY/, '42803'],
  [/^Binder.*best candidate function/, '42725'],
  [/^(Binder|Catalog)/, '42000'],
  [/^(Invalid Input|Divide by Zero).*Division by zero/i, '22012'],
  [/^Invalid Input.*More than one row returned/, '21000'],
  [/^Conversion.*(date|time|timestamp) field value out of range/, '22008'],
  [/^Conversion.*((date|time|timestamp) field|to INTERVAL)/, '22007'],
  [/^Out of Range|^Conversion.*out of range/, '22003'],
  [/^Conversion/, '22P02'],
  [/^(Invalid|Mismatch)/, '22023'],
  [/^Not implemented|^Missing Extension/, '0A000'],
  [/^Out of Memory/, '53200'],
  [/^IO.*No files found/, '58P01'],
  [/^IO/, '58030'],
];

/** For what users of PostgreSQL write first, where DuckDB's own suggestion is only a similar spelling. */
const HINTS: readonly (readonly [RegExp, string])[] = [
  [
    /Type with name (small|big)?serial[248]? |at or near "identity"/i,
    "DuckDB has no serial or identity columns. Use CREATE SEQUENCE ids, and a column with DEFAULT nextval('ids').",
  ],
  [/Type with name jsonb /i, 'DuckDB has no jsonb. Use json.'],
];

/** After such an error the instance refuses everything, until its file is opened anew. */
export function isFatal({ sqlState }: SqlError): boolean {
  return sqlState === INVALIDATED || sqlState === FATAL;
}

export function fromDuckDb(error: unknown): SqlError {
  if (error instanceof SqlError) return error;
  const text = (error instanceof Error ? error.message : String(error)).replace(/^Failed to extract statements: /, '');
  // The quoted line is of the text that DuckDB saw, which need not be the client's. An internal error has a stack.
  const [first = '', ...more] = text.replace(/\n+(LINE \d+|Stack Trace):.*$/s, '').split('\n');
  const sqlState = SQL_STATES.find(([pattern]) => pattern.test(first))?.[1] ?? 'XX000';
  const hint = HINTS.find(([pattern]) => pattern.test(first))?.[1];
  const notes = hint === undefined ? { detail: more.join('\n').trim() || undefined } : { hint };
  return new SqlError(sqlState, first.replace(/^[\w ]+ Error: /, ''), notes);
}
