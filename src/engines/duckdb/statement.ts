import type { DuckDBPreparedStatement } from '@duckdb/node-api';
import { DuckDBTypeId } from '@duckdb/node-api';
import { SqlError } from '../../errors.js';
import { COUNTED_COMMANDS, type Column, type Prepared, type Result, resultOf, type ValueType } from '../engine.js';
import { bindArgument, type Parameter } from './arguments.js';
import { columnNamer } from './column-names.js';
import { type Command, commandOf } from './commands.js';
import { isName, type Token, tokenize } from './lexer.js';
import {
  inferredType,
  isResolved,
  placeholdersOf,
  rewritePlaceholders,
  sqlName,
  withoutRounding,
} from './parameters.js';
import { rowsOf } from './rows.js';
import type { Runner } from './runner.js';
import { mappingOf } from './values.js';

const TEXT: ValueType = { kind: 'text' };

/** Prepares one statement just as DuckDB understands it. It checks no permissions. */
export async function prepareStatement(
  runner: Runner,
  text: string,
  declared: readonly (ValueType | undefined)[],
  signal: AbortSignal,
  tokens: readonly Token[] = tokenize(text),
  command: Command = commandOf(tokens),
): Promise<Prepared> {
  const prepare = (sql: string): Promise<DuckDBPreparedStatement> => runner.use(signal, (db) => db.prepare(sql));
  const inspect = async <T>(sql: string, read: (statement: DuckDBPreparedStatement) => T): Promise<T> => {
    const probe = await prepare(sql);
    try {
      return read(probe);
    } finally {
      probe.destroySync();
    }
  };
  const types = [...declared];
  const placeholders = withoutRounding(placeholdersOf(tokens), types);
  // DuckDB wants its parameters numbered without gaps.
  const used = [...new Set(placeholders.map(({ index }) => index))].sort((a, b) => a - b);
  const positions = new Map(used.map((index, at) => [index, at + 1]));
  const casts = declared.map((type) => (needsCast(type) ? sqlName(type) : undefined));
  const typed = (index: number): string => {
    const name = `$${positions.get(index)}`;
    return casts[index] === undefined ? name : `CAST(${name} AS ${casts[index]})`;
  };

  // DuckDB infers nothing for `= ANY($1)`, but does for `= ($1)`.
  const lists = new Set(placeholders.filter((p) => p.quantifier && !types[p.index]).map(({ index }) => index));
  if (lists.size > 0) {
    const unquantified = rewritePlaceholders(text, placeholders, typed, (index) => lists.has(index));
    await inspect(unquantified, (probe) => {
      for (const index of lists) {
        const element = inferredType(probe, positions.get(index) as number);
        types[index] = { ...(element ? mappingOf(element).type : TEXT), array: true };
        casts[index] = `${element ?? 'VARCHAR'}[]`;
      }
    });
  }

  const statement = await prepare(rewritePlaceholders(text, placeholders, typed));
  try {
    if (statement.parameterCount !== used.length) throw new SqlError('42601', 'write parameters as $1, $2, …');
    for (const [index, position] of positions) {
      const inferred = types[index] ? undefined : inferredType(statement, position);
      if (inferred !== undefined) types[index] = mappingOf(inferred).type;
    }
    for (const { index, castTo } of placeholders) types[index] ??= castTo;
    const inArithmetic = new Set(placeholders.filter((p) => p.arithmetic).map(({ index }) => index));
    const parameters = Array.from(
      { length: Math.max(declared.length, (used.at(-1) ?? -1) + 1) },
      (_, index): Parameter => ({ type: types[index] ?? TEXT, arithmetic: !types[index] && inArithmetic.has(index) }),
    );
    let columns: Column[] | undefined;
    if (command.returnsRows) {
      const name = columnNamer(tokens);
      const sample = (index: number): string => sampleOf(parameters[index] as Parameter, casts[index]);
      columns = columnsOf(statement, name);
      if (columns === undefined && used.length > 0) {
        columns = await inspect(rewritePlaceholders(text, placeholders, sample), (probe) => columnsOf(probe, name));
        // A decimal's scale follows the parameters' values.
        columns = columns?.map(({ name, type: { kind, array } }) => ({ name, type: { kind, array } }));
      }
      if (columns === undefined) {
        const hint = 'List the values of a PIVOT with IN (…), and cast parameters, as in $1::integer.';
        throw new SqlError('0A000', 'the columns of this statement are not known before it runs', { hint });
      }
    }
    // A write is over, and committed if it is on its own, before any of its rows is sent. To DuckDB, moving a
    // sequence is a write too, and closing its stream before the end would abort the transaction.
    const streams = columns && command.name === 'SELECT' && !command.mayWrite && !tokens.some(movesSequence);
    return {
      command: command.name,
      mayWrite: command.mayWrite,
      parameters: parameters.map(({ type }) => type),
      columns,
      close: (): void => statement.destroySync(),
      async execute(values, execution): Promise<Result> {
        const result = await runner.use(execution.signal, () => {
          for (const [index, position] of positions) {
            bindArgument(statement, position, parameters[index] as Parameter, values[index] ?? null);
          }
          return streams ? statement.stream() : statement.run();
        });
        if (columns !== undefined) return rowsOf(runner, result, columns, execution.signal);
        const rowCount = COUNTED_COMMANDS.has(command.name) ? result.rowsChanged : undefined;
        result.closeSync();
        return resultOf([], rowCount);
      },
    };
  } catch (error) {
    statement.destroySync();
    throw error;
  }
}

function movesSequence(token: Token): boolean {
  return isName(token) && /^(nextval|setval)$/i.test(token.value);
}

/** Text stays untyped, like a literal. A decimal is bound with its own scale, which a cast would round. */
function needsCast(type: ValueType | undefined): type is ValueType {
  return type !== undefined && (type.array === true || (type.kind !== 'text' && type.kind !== 'decimal'));
}

/** Stands in for a parameter, so that DuckDB can tell the columns' types. */
function sampleOf({ type, arithmetic }: Parameter, cast: string | undefined): string {
  if (arithmetic) return '(1)';
  if (cast !== undefined) return `CAST(NULL AS ${cast})`;
  return type.kind === 'text' && !type.array ? 'NULL' : `CAST(NULL AS ${sqlName(type)})`;
}

function columnsOf(statement: DuckDBPreparedStatement, name: (name: string) => string): Column[] | undefined {
  const indexes = Array.from({ length: statement.columnCount }, (_, index) => index);
  if (!indexes.every((index) => isResolved(statement.columnTypeId(index)))) return undefined;
  return indexes.map((index) => ({
    name: name(statement.columnName(index)),
    type: statement.columnTypeId(index) === DuckDBTypeId.SQLNULL ? TEXT : mappingOf(statement.columnType(index)).type,
  }));
}
