import type { CatalogScope, TableName, TextRow } from '../../statement/plan.js';
import type { RowTable } from '../../statement/rows/table.js';
import { analyse, type Limits } from './analyse.js';
import { CHEAP_FUNCTIONS } from './builtins.js';
import { duckDbRowTable } from './duckdb-row-table.js';
import type { Column, KeyedTable } from './point-plan.js';
import { detailsOf, type Usage } from './statement.js';
import { calledNames } from './token-usage.js';
import { eachToken, findOuter, sourceOf } from './tokens.js';
import { BUILTIN_TYPES } from './type-match.js';

/** A table or a view. Its column names are in lower case, since DuckDB ignores the case even of quoted names. */
export interface DuckDbRelation extends TableName, KeyedTable {
  readonly hasCheapDefaults: boolean;
  readonly view: Usage | undefined;
  readonly rowTable: RowTable;
}

const WANTED = `database_name = current_database() AND list_contains(from_json($1, '["VARCHAR"]'), lower(table_name))`;

/** Rows of schema, relation, place in the search path, and then what the row describes. */
const QUERY = `SELECT schema_name, table_name, CAST(list_position(current_schemas(true), schema_name) AS VARCHAR), kind, a, b, c, d FROM (
  SELECT database_name, schema_name, table_name, 'column' AS kind, column_name AS a, data_type AS b, column_default AS c,
      CAST(is_nullable AS VARCHAR) AS d, column_index AS place
    FROM duckdb_columns()
  UNION ALL SELECT database_name, schema_name, table_name,
      CASE WHEN constraint_type IN ('PRIMARY KEY', 'UNIQUE') THEN 'key' ELSE 'constraint' END,
      CAST(to_json(constraint_column_names) AS VARCHAR), constraint_name, expression, NULL, constraint_index
    FROM duckdb_constraints() WHERE constraint_type <> 'NOT NULL'
  UNION ALL SELECT database_name, schema_name, table_name, 'index', expressions, index_name, NULL, NULL, 0
    FROM duckdb_indexes() WHERE is_unique
  UNION ALL SELECT database_name, schema_name, table_name, 'trigger', NULL, NULL, NULL, NULL, 0 FROM duckdb_triggers()
  UNION ALL SELECT database_name, schema_name, view_name, 'view', sql, NULL, NULL, NULL, 0 FROM duckdb_views() WHERE NOT internal
) WHERE ${WANTED} ORDER BY place`;

const TYPE_NAMES: Readonly<Record<string, string>> = {
  TINYINT: 'int2',
  SMALLINT: 'int2',
  INTEGER: 'int4',
  BIGINT: 'int8',
  HUGEINT: 'int8',
  UTINYINT: 'int2',
  USMALLINT: 'int4',
  UINTEGER: 'int8',
  UBIGINT: 'int8',
  DECIMAL: 'numeric',
  VARCHAR: 'text',
  BOOLEAN: 'bool',
  BLOB: 'bytea',
  'TIMESTAMP WITH TIME ZONE': 'timestamptz',
};
const VIEW_LIMITS: Limits = { tokens: 50_000, parserBytes: 16 * 1024, valueBytes: 0 };

export function relationKey({ schema, name }: TableName): string {
  return JSON.stringify([name.toLowerCase(), schema?.toLowerCase()]);
}

export async function fetchRelations(
  scope: CatalogScope,
  keys: readonly string[],
): Promise<ReadonlyMap<string, unknown>> {
  const names = keys.map((key) => (JSON.parse(key) as string[])[0]);
  const groups = new Map<string, TextRow[]>();
  for (const row of await scope.query(QUERY, [JSON.stringify(names)])) {
    const key = relationKey(tableOf(row));
    if (!groups.get(key)?.push(row)) groups.set(key, [row]);
  }
  const relations = new Map<string, DuckDbRelation>();
  const placeOf = ([row]: readonly TextRow[]): number => Number(row?.[2] ?? 0);
  // The first schema of the search path comes last, and so keeps the bare name.
  for (const rows of [...groups.values()].sort((a, b) => placeOf(b) - placeOf(a))) {
    const relation = relationOf(rows);
    relations.set(relationKey(relation), relation);
    if (placeOf(rows) > 0) relations.set(relationKey({ schema: undefined, name: relation.name }), relation);
  }
  return relations;
}

function tableOf([schema, name]: TextRow): TableName {
  return { schema: schema ?? undefined, name: name ?? '' };
}

function relationOf(rows: readonly TextRow[]): DuckDbRelation {
  const table = tableOf(rows[0] ?? []);
  const ofKind = (kind: string): string[][] =>
    rows.filter((row) => row[3] === kind).map((row) => row.slice(4).map((value) => value ?? ''));
  const defaults = ofKind('column').flatMap(([, , expression = '']) =>
    calledNames([...eachToken(sourceOf(expression))]),
  );
  const keyed = {
    ...table,
    id: `${table.schema}.${table.name}`,
    columns: ofKind('column').map(columnOf),
    keys: ofKind('key').map(([names = '[]']) => JSON.parse(names.toLowerCase()) as string[]),
  };
  return {
    ...keyed,
    rowTable: duckDbRowTable(keyed, ofKind),
    hasCheapDefaults: defaults.every(({ name }) => name === 'cast' || CHEAP_FUNCTIONS.has(name)),
    view: ofKind('view').map(([definition = '']) => usageOfView(definition))[0],
  };
}

function columnOf([name = '', declared = '']: readonly string[]): Column {
  const bare = declared.replace(/\([\d, ]+\)$/, '');
  const typeName = TYPE_NAMES[bare] ?? bare.toLowerCase();
  const type = BUILTIN_TYPES.get(typeName) ?? 0;
  return { name: name.toLowerCase(), type, baseType: type, typeName };
}

function usageOfView(definition: string): Usage | undefined {
  const source = sourceOf(definition);
  const tokens = [...eachToken(source)];
  const bytes = source.bytes.subarray(tokens[findOuter(tokens, 0, (text) => text === 'as')]?.end);
  const [query] = analyse({ ...source, bytes }, VIEW_LIMITS).shape.statements;
  return query && detailsOf(query).usage;
}
