import type { CatalogScope } from '../../statement/plan.js';
import { words } from '../../statement/words.js';
import type { Dictionary, Meaning, Mention } from './engine-variance.js';

/** Rows of name, kind and SQL. A table is among them for the expressions of its generated columns. */
const QUERY = `SELECT DISTINCT lower(function_name),
    CASE WHEN macro_definition IS NOT NULL THEN 'macro' WHEN function_type = 'table' THEN 'table function' ELSE 'volatile' END,
    macro_definition
  FROM duckdb_functions()
  WHERE macro_definition IS NOT NULL OR function_type = 'table' OR stability = 'VOLATILE' OR has_side_effects
  UNION ALL SELECT lower(view_name), 'relation', sql FROM duckdb_views()
  UNION ALL SELECT lower(table_name), 'relation', sql FROM duckdb_tables() WHERE contains(sql, 'GENERATED ALWAYS')`;

/** Other table functions show the engine's own state, or run a query that is named in a string. */
const READS_DATA = /^(?:read_\w+|parquet_\w+|glob|range|generate_series|unnest|repeat|repeat_row|json_each|json_tree)$/;
const OF_THE_SESSION = words(`
  pg_backend_pid getvariable txid_current current_query current_query_id current_connection_id current_transaction_id`);

interface Warehouse {
  readonly scope: CatalogScope;
  readonly planner: { readonly generation: number };
}

const dictionaries = new WeakMap<Warehouse, Dictionary>();

export function dictionaryOf(warehouse: Warehouse): Dictionary {
  const dictionary = dictionaries.get(warehouse) ?? new DuckDbDictionary(warehouse);
  dictionaries.set(warehouse, dictionary);
  return dictionary;
}

/** The views, macros and volatile functions of an embedded DuckDB. Listing functions is slow, so all are read at once. */
class DuckDbDictionary implements Dictionary {
  private loaded: { readonly version: string; readonly meanings: Promise<Map<string, Meaning[]>> } | undefined;

  constructor(private readonly warehouse: Warehouse) {}

  get version(): string {
    return `${this.warehouse.planner.generation} ${this.warehouse.scope.key}`;
  }

  async meaningsOf(mentions: readonly Mention[]): Promise<Meaning[]> {
    const { version } = this;
    if (this.loaded?.version !== version) this.loaded = { version, meanings: this.load() };
    const meanings = await this.loaded.meanings.catch((error: unknown) => {
      this.loaded = undefined;
      throw error;
    });
    return mentions.flatMap(({ name: written, isCall }) => {
      const name = written.toLowerCase();
      if (isCall && OF_THE_SESSION.has(name)) return { variance: `it calls ${name}, which depends on its session` };
      return meanings.get(`${isCall} ${name}`) ?? [];
    });
  }

  private async load(): Promise<Map<string, Meaning[]>> {
    const meanings = new Map<string, Meaning[]>();
    for (const [name, kind, sql] of await this.warehouse.scope.query(QUERY, [])) {
      const meaning = meaningOf(`${name}`, `${kind}`, sql ?? '');
      const key = `${kind !== 'relation'} ${name}`;
      if (meaning) meanings.set(key, [...(meanings.get(key) ?? []), meaning]);
    }
    return meanings;
  }
}

function meaningOf(name: string, kind: string, sql: string): Meaning | undefined {
  // `error` is volatile only so that it is not folded, and many built-in macros call it.
  if (kind === 'volatile') return name === 'error' ? undefined : { variance: `it calls ${name}, which is volatile` };
  if (kind !== 'table function') return { sql };
  return READS_DATA.test(name) ? undefined : { variance: `it calls ${name}, which may read the engine's own state` };
}
