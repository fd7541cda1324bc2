import { unquote } from '../../admission/table-pattern.js';
import { GatewayError } from '../../errors.js';
import type { CounterTableDefinition, TablePlace } from '../../hot-rows/strategies/definition.js';
import type { RowTable } from '../../statement/rows/table.js';
import { cite } from '../text.js';
import type { Call } from './procedure.js';
import { badValue, checkName } from './values.js';

const PART = '"(?:[^"]|"")+"|`(?:[^`]|``)+`|[^."`]+';
const QUALIFIED = new RegExp(`^(?:(${PART})\\.)?(${PART})$`);

export interface CounterColumn {
  readonly place: TablePlace;
  readonly column: string;
  /** Undefined if only the definitions know it. */
  readonly table: RowTable | undefined;
}

/** As written, and then as a server folds a name without quotes. */
function spellings(parts: readonly string[]): string[][] {
  return [parts.map((part) => unquote(part) ?? part), parts.map((part) => unquote(part) ?? part.toLowerCase())];
}

/** Finds a column as the caller's own statements would. `mayBeGone`: one that has a strategy need not exist any more. */
export async function findColumn(
  call: Call,
  table: string,
  column: string,
  mayBeGone: boolean,
): Promise<CounterColumn> {
  const { sources, client, warehouse } = call;
  checkName('column', column);
  const parts = /\p{Cc}/u.test(table) ? undefined : QUALIFIED.exec(table)?.slice(1).filter(Boolean);
  if (!parts || table.length > 300) throw badValue('table', table, 'a name, or a schema and a name with a dot between');
  const database = client.engine === 'mysql' ? '' : client.facts.database;
  const names = spellings([column]).flat();
  const isNamed = (name: string): boolean => names.includes(name);

  let found: RowTable | undefined;
  for (const spelling of spellings(parts)) found ??= await describe(call, spelling, names[0] ?? '');
  const name = names.find((each) => found?.columns.some((known) => known.name === each));
  if (found && name !== undefined) {
    return { place: { warehouse, database, schema: found.schema, name: found.name }, column: name, table: found };
  }

  const isMeant = (each: CounterTableDefinition): boolean =>
    each.warehouse === warehouse &&
    each.database === database &&
    spellings(parts).some(
      (spelling) => spelling.at(-1) === each.name && (spelling.at(-2) ?? each.schema) === each.schema,
    );
  const [place, other] = mayBeGone ? sources.hotRows.counters.definitions.filter(isMeant) : [];
  const counter = other ? undefined : place?.counters.find((each) => isNamed(each.column));
  if (place && counter) return { place, column: counter.column, table: undefined };
  const missing = found ? `column ${cite(column)} of table ${cite(table)}` : `table ${cite(table)}`;
  throw new GatewayError('no-such-object', `${missing} does not exist in warehouse ${warehouse}`);
}

/** The plan of an increment holds all that the catalog says about its table. Nothing is run. */
async function describe(
  { sources, client }: Call,
  table: readonly string[],
  column: string,
): Promise<RowTable | undefined> {
  const quote = client.engine === 'mysql' ? '`' : '"';
  const quoted = (name: string): string => quote + name.replaceAll(quote, quote + quote) + quote;
  const counter = quoted(column);
  const sql = `UPDATE ${table.map(quoted).join('.')} SET ${counter} = ${counter} + 1 WHERE ${counter} = 0`;
  return (await sources.explain(client, sql, true)).row?.table;
}
