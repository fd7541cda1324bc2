import { type DuckDBType, DuckDBTypeId, quotedString } from '@duckdb/node-api';
import { Cursor } from '../engines/duckdb/cursor.js';
import { bare, fold, type Token } from '../engines/duckdb/lexer.js';
import type { Runner } from '../engines/duckdb/runner.js';
import { SqlError } from '../errors.js';
import { describe, read } from './database.js';
import { keyMaker } from './keys.js';
import { descendants, type Node, parseQuery, startOf } from './syntax-tree.js';
import { checkRowByRow, readerOf, unfit } from './view-rules.js';

export interface FileColumn {
  /** As the files have it, folded. */
  readonly name: string;
  readonly type: DuckDBType;
}

/** The text around a view's list of files. */
interface Parts {
  readonly aliases: string;
  readonly select: string;
  readonly options: string;
  readonly rest: string;
}

/** A view that reads Parquet files row by row, so that the same text over fewer files gives just their rows. */
export class View {
  private constructor(
    readonly patterns: readonly string[],
    private readonly tree: Node,
    private readonly parts: Parts,
  ) {}

  /** `sql` is the CREATE VIEW that DuckDB's catalog gives. */
  static async read(runner: Runner, signal: AbortSignal, sql: string): Promise<View> {
    const header = new Cursor(sql.replace(/;\s*$/, ''));
    header.expect('create', 'view');
    header.qualifiedName();
    const aliases = header.peek() === '(' ? header.parenthesized() : '';
    header.expect('as');
    const body = header.rest();
    const tree = await parseQuery(runner, signal, body);
    if (tree === undefined) throw unfit('its text is too long, or has a Unicode space');
    checkRowByRow(tree);
    const patterns = readerOf(tree.from_table as Node);
    await checkFunctions(runner, signal, tree);

    const cursor = new Cursor(body);
    const start = startOf(tree.from_table as Node, body);
    cursor.at = cursor.tokens.findIndex((token) => token.start === start);
    cursor.name();
    const options = cursor.peek() === '(' ? afterFirstArgument(cursor.parenthesized()) : '';
    const rest = body.slice((cursor.tokens[cursor.at - 1] as Token).end);
    return new View(patterns, tree, { aliases, select: body.slice(0, start), options, rest });
  }

  /** Every file has a say in its columns, and not only the first. */
  get unitesColumns(): boolean {
    return /union_by_name/i.test(this.parts.options);
  }

  reader(paths: readonly string[]): string {
    const exact = paths.map((path) => quotedString(path.replace(/[*?[]/g, '[$&]')));
    return `read_parquet([${exact.join(', ')}]${this.parts.options})`;
  }

  /** A subquery that stands for the view. */
  over(paths: readonly string[]): string {
    const { aliases } = this.parts;
    return aliases === '' ? `(${this.body(paths)})` : `(SELECT * FROM (${this.body(paths)}) AS files (${aliases}))`;
  }

  /** The files' column that the view passes on, unchanged, under this name. */
  async fileColumn(runner: Runner, signal: AbortSignal, name: string, paths: readonly string[]): Promise<FileColumn> {
    const inner = (await describe(runner, signal, this.body(paths))).map((column) => fold(column.name));
    const aliases = new Cursor(this.parts.aliases);
    const renamed = aliases.done ? [] : aliases.list(() => fold(aliases.name()));
    const outer = [...renamed, ...inner.slice(renamed.length)];
    if ([inner, outer].some((names) => new Set(names).size < names.length)) throw unfit('two columns have one name');
    const selected = inner[outer.indexOf(fold(name))];
    if (selected === undefined) throw new SqlError('42703', `the view has no column "${name}"`);
    const source = this.sourceOf(selected);
    const columns = await describe(runner, signal, `FROM ${this.reader(paths)}`);
    const type = columns.find((column) => fold(column.name) === source)?.type;
    if (source === undefined || type === undefined) {
      throw new SqlError('0A000', `the view computes "${name}", and only a column of the files can be indexed`);
    }
    // A partition's value would be read in each session's own time zone.
    const isZoned = type.typeId === DuckDBTypeId.TIMESTAMP_TZ && paths[0]?.toLowerCase().includes(`/${source}=`);
    if (keyMaker(type) === undefined || isZoned) {
      throw new SqlError('0A000', `a ${isZoned ? 'partition ' : ''}column of type ${type} cannot be indexed`);
    }
    return { name: source, type };
  }

  private body(paths: readonly string[]): string {
    return this.parts.select + this.reader(paths) + this.parts.rest;
  }

  private sourceOf(selected: string): string | undefined {
    const items = this.tree.select_list ?? [];
    const item = items.find(({ alias, column_names }) => fold(alias ?? column_names?.at(-1) ?? '') === selected);
    const table = fold(this.tree.from_table?.alias ?? '');
    if (item === undefined) return items.some((each) => passesOn(each, table, selected)) ? selected : undefined;
    const [first, second, third] = item.column_names?.map(fold) ?? [];
    if (second === undefined) return first;
    return third === undefined && first === table ? second : undefined;
  }
}

/** Without such a star the name is a struct's field, as from `s.*` or `unnest(s)`, even if the files have it too. */
function passesOn(star: Node, table: string, column: string): boolean {
  const withheld = [
    ...(star.exclude_list ?? []),
    ...(star.qualified_exclude_list ?? []).map((each) => each.column),
    ...(star.replace_list ?? []).map(({ key }) => key),
  ];
  return star.class === 'STAR' && fold(star.relation_name ?? table) === table && !withheld.map(fold).includes(column);
}

function afterFirstArgument(list: string): string {
  let depth = 0;
  const comma = new Cursor(list).tokens.find((token) => {
    const symbol = bare(token);
    depth += Number(symbol === '(' || symbol === '[') - Number(symbol === ')' || symbol === ']');
    return depth === 0 && symbol === ',';
  });
  return comma === undefined ? '' : list.slice(comma.start);
}

/** A macro may hide a window function, or mean something else on a client's search path. */
async function checkFunctions(runner: Runner, signal: AbortSignal, { select_list, where_clause }: Node): Promise<void> {
  const names = descendants([select_list, where_clause]).flatMap(({ function_name }) => function_name ?? []);
  if (names.length === 0) return;
  const sql = `SELECT function_name FROM duckdb_functions() WHERE (NOT internal OR stability = 'VOLATILE')
    AND lower(function_name) IN (${names.map((name) => `lower(${quotedString(name)})`).join(', ')})`;
  const [found] = (await read(runner, signal, sql)).getRows();
  if (found !== undefined) throw unfit(`it calls ${found[0]}, which is a macro or is volatile`);
}
