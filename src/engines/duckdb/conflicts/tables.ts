import { quotedIdentifier } from '@duckdb/node-api';
import { fold, tokenize } from '../lexer.js';
import { nameOf, namesIn, nest, split, type Term } from './terms.js';
import { type Write, writesOf } from './writes.js';

const MAX_NAMES = 10_000;

export type Query = (sql: string, parameters: readonly string[]) => Promise<(string | null)[][]>;

/** The types whose values are equal only if their plain spellings are. */
export type KeyType = 'integer' | 'text' | 'uuid';

/** What decides how DuckDB updates a table. */
export interface Table {
  readonly columns: readonly string[];
  /** To set one of these is to delete the row and insert it anew. */
  readonly moving: ReadonlySet<string>;
  /** These may be moving. */
  readonly doubtful: ReadonlySet<string>;
  /** DuckDB sets these in every update, to evaluate a CHECK of several columns. */
  readonly checked: readonly string[];
  readonly unique: ReadonlySet<string>;
  /** Indexed columns. They never change in place, so they tell stored rows apart. */
  readonly keys: ReadonlyMap<string, KeyType>;
}

/** All that has one name, in any schema. Temporary objects are not among it, since no other client can write them. */
export interface Named {
  readonly tables: readonly Table[];
  /** What the tables' triggers do, whatever fires them. */
  readonly triggered: readonly Write[];
  /** The tables of the indexes that have the name. */
  readonly indexed: readonly string[];
}

/** `lower` folds more letters than DuckDB's names do, so this may also find other tables. */
const OBJECTS = `
  SELECT 'table', schema_name, table_name, sql FROM duckdb_tables() WHERE lower(table_name) = lower($1)
  UNION ALL SELECT 'index', schema_name, table_name, sql FROM duckdb_indexes() WHERE lower(table_name) = lower($1)
  UNION ALL SELECT 'indexed', schema_name, table_name, '' FROM duckdb_indexes() WHERE lower(index_name) = lower($1)
  UNION ALL SELECT 'trigger', event_manipulation, table_name, sql FROM duckdb_triggers() WHERE lower(table_name) = lower($1)
  UNION ALL SELECT constraint_type, schema_name, table_name, to_json(constraint_column_names)::VARCHAR
    FROM duckdb_constraints() WHERE lower(table_name) = lower($1)`;

/** `text` is the object's SQL, or a constraint's columns as JSON. A trigger has its event for a `scope`, not its schema. */
type CatalogRow = [kind: string, scope: string, table: string, text: string];

/** A cache of the committed catalog. */
export class Tables {
  /** Changes whenever an earlier answer may have become wrong. */
  version = 0;
  private readonly known = new Map<string, Promise<Named>>();

  constructor(private readonly query: Query) {}

  named(name: string): Promise<Named> {
    let named = this.known.get(name);
    if (named === undefined) {
      if (this.known.size >= MAX_NAMES) this.known.clear();
      named = this.load(name);
      this.known.set(name, named);
      named.catch(() => this.known.delete(name));
    }
    return named;
  }

  forget(name: string): void {
    this.known.delete(name);
    this.version++;
  }

  private async load(name: string): Promise<Named> {
    const found = (await this.query(OBJECTS, [name])) as CatalogRow[];
    const rows = found.filter(([kind, , table]) => kind === 'indexed' || fold(table) === name);
    const ofKind = (wanted: string): CatalogRow[] => rows.filter(([kind]) => kind === wanted);
    const hasUpdateTrigger = ofKind('trigger').some(([, event]) => event === 'UPDATE');
    const tables: Table[] = [];
    for (const [, schema, table] of ofKind('table')) {
      // duckdb_columns() would bind every view in the database.
      const path = `${quotedIdentifier(schema)}.${quotedIdentifier(table)}`;
      const types = await this.query('SELECT name, type FROM pragma_table_info($1)', [path]).catch(unlessDropped);
      const own = rows.filter(([, scope]) => scope === schema);
      tables.push(tableOf(types as [string, string][], own, hasUpdateTrigger));
    }
    return {
      tables,
      triggered: ofKind('trigger').flatMap(([, , , sql]) =>
        writesOf(tokenize(sql)).filter(({ action }) => action !== 'define'),
      ),
      indexed: ofKind('indexed').map(([, , table]) => fold(table)),
    };
  }
}

function unlessDropped(error: { sqlState?: string }): [] {
  if (error.sqlState === '42P01' || error.sqlState === '3F000') return [];
  throw error;
}

function tableOf(types: readonly [string, string][], rows: readonly CatalogRow[], hasUpdateTrigger: boolean): Table {
  const columns = types.map(([name]) => fold(name));
  const [moving, unique] = [new Set<string>(), new Set<string>()];
  const doubtful = new Set(hasUpdateTrigger ? columns : []);
  const checked: string[] = [];
  let hasCollation = false;
  for (const [kind, , , text] of rows) {
    if (kind === 'table') hasCollation = /\bCOLLATE\b/i.test(text);
    else if (kind === 'index') {
      for (const item of split(nest(tokenize(text)).findLast(Array.isArray) as Term[], ',')) {
        const column = item.length === 1 ? nameOf(item[0]) : undefined;
        // In an expression, a name may be that of a function or a type.
        if (column === undefined) for (const name of namesIn(item)) doubtful.add(name);
        else moving.add(column);
        if (column !== undefined && text.startsWith('CREATE UNIQUE')) unique.add(column);
      }
    } else if (kind === 'CHECK' || kind === 'UNIQUE' || kind.endsWith(' KEY')) {
      const names = new Set((JSON.parse(text) as string[]).map(fold));
      for (const name of names) {
        if (kind !== 'CHECK') moving.add(name);
        else if (names.size > 1) checked.push(name);
        if (kind === 'UNIQUE' || kind === 'PRIMARY KEY') unique.add(name);
      }
    }
  }
  const keys = new Map<string, KeyType>();
  for (const [at, [, written]] of types.entries()) {
    const [name, type] = [columns[at] as string, written.replace(/'[^']*'|"[^"]*"/g, '')];
    if (moving.has(name)) {
      if (/^U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)$/.test(type)) keys.set(name, 'integer');
      else if (type === 'UUID') keys.set(name, 'uuid');
      else if (type === 'VARCHAR' && !hasCollation) keys.set(name, 'text');
    }
    if (/\[|\b(MAP|UNION|VARIANT|GEOMETRY)\b/.test(type)) moving.add(name);
  }
  return { columns, moving, doubtful, checked, unique, keys };
}
