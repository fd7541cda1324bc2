import { fold } from '../engines/duckdb/lexer.js';
import { SqlError } from '../errors.js';
import { descendants, type Node } from './syntax-tree.js';

const words = (list: string): ReadonlySet<string> => new Set(list.split(' '));

const CLAUSES = words('type cte_map select_list from_table where_clause aggregate_handling');
const OPTIONS = words(
  'binary_as_string can_have_nan file_row_number filename hive_partitioning hive_types hive_types_autocast union_by_name',
);

export function unfit(why: string): SqlError {
  const hint = "An index needs a view of the form SELECT … FROM read_parquet('/folder/*.parquet') [WHERE …].";
  return new SqlError('0A000', `the view cannot be indexed: ${why}`, { hint });
}

/** No row of the view may depend on another row, or on the place of its file in the list. */
export function checkRowByRow(tree: Node): void {
  const isPlain = tree.type === 'SELECT_NODE' && tree.aggregate_handling === 'STANDARD_HANDLING';
  if (!isPlain || tree.cte_map?.map || Object.keys(tree).some((clause) => !CLAUSES.has(clause))) {
    throw unfit('it has a clause other than SELECT, FROM and WHERE');
  }
  for (const node of descendants(tree)) {
    if (node.class === 'SUBQUERY' || node.class === 'WINDOW') throw unfit('it has a subquery or a window function');
    if (node.class === 'STAR' && (node.expr || node.rename_list)) throw unfit('it has COLUMNS(…) or * RENAME');
    if (node.column_names?.some((name) => fold(name) === 'file_index')) throw unfit('it reads file_index');
  }
}

/** The paths and patterns that a FROM clause reads. */
export function readerOf(from: Node): string[] {
  if (from.sample || from.at_clause || from.column_name_alias || from.with_ordinality === 'WITH_ORDINALITY') {
    throw unfit('it samples, numbers or renames the rows of its files');
  }
  const patterns = from.type === 'BASE_TABLE' ? [from.table_name ?? ''] : patternsOf(from.function);
  const isFile = (pattern: string): boolean => from.type !== 'BASE_TABLE' || /\.parquet$/i.test(pattern);
  if (patterns.length === 0 || !patterns.every((pattern) => pattern.startsWith('/') && isFile(pattern))) {
    throw unfit('it does not read Parquet files by constant, absolute paths');
  }
  return patterns;
}

function patternsOf(call: Node | undefined): string[] {
  if (!/^(read_parquet|parquet_scan)$/.test(call?.qualified_name?.path.join('.') ?? '')) return [];
  const [files, ...options] = call?.arguments ?? [];
  for (const { name, expression } of options) {
    const option = fold(name ?? expression.left?.column_names?.[0] ?? '');
    const isConstant = descendants(expression.right ?? expression).every(
      ({ function_name = 'struct_pack', literal }) =>
        function_name === 'struct_pack' && !/collate/i.test(literal?.text ?? ''),
    );
    if (!OPTIONS.has(option) || !isConstant) throw unfit(`it sets the option ${option} of read_parquet`);
  }
  const list = files?.expression.function_name === 'list_value' ? files.expression.arguments : files && [files];
  return (list ?? []).map(({ expression: { literal } }) => (literal?.kind === 'STRING' ? (literal.text ?? '') : ''));
}
