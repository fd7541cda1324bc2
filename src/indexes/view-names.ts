import { fold } from '../engines/duckdb/lexer.js';
import type { Workspace } from '../engines/duckdb/workspace.js';
import { read } from './database.js';

const MAX_REMEMBERED = 100;
const NAMESAKES = `
  SELECT name, schema_name, sql, database_name = current_database(), current_database(), current_schemas(false)
  FROM (SELECT view_name AS name, schema_name, schema_oid, database_name, sql FROM duckdb_views() WHERE NOT internal
    UNION ALL SELECT table_name, schema_name, schema_oid, database_name, NULL FROM duckdb_tables())
  WHERE lower(name) = lower($1) AND schema_oid IN (SELECT oid FROM duckdb_schemas() WHERE parent_schema IS NULL)`;

export interface NamedView {
  readonly schema: string;
  readonly name: string;
  /** Its CREATE VIEW. */
  readonly sql: string;
}

/** Counts the changes to a database's catalog, so that sessions can remember what a name stands for. */
export class CatalogVersion {
  private count = 0;
  private readonly writers = new Set<object>();

  /** Undefined while a change may commit at any moment. */
  get current(): number | undefined {
    return this.writers.size === 0 ? this.count : undefined;
  }

  enter(session: object): void {
    this.writers.add(session);
  }

  leave(session: object): void {
    if (this.writers.delete(session)) this.count++;
  }
}

/** What the names in one session's statements stand for, given its search path, temporary objects and snapshot. */
export class ViewNames {
  private readonly remembered = new Map<string, NamedView | undefined>();
  private rememberedFor = '';

  constructor(
    private readonly workspace: Workspace,
    private readonly version: CatalogVersion,
  ) {}

  /** `path` is folded. Undefined for anything but a lasting view, and in any doubt. */
  async find(path: readonly string[], signal: AbortSignal): Promise<NamedView | undefined> {
    const { workspace, remembered, version } = this;
    // A transaction may see an older catalog.
    const before = workspace.block === undefined ? version.current : undefined;
    if (before === undefined) return this.lookUp(path, signal);
    const state = `${before} ${workspace.settings.get('search_path')}`;
    if (state !== this.rememberedFor || remembered.size >= MAX_REMEMBERED) remembered.clear();
    this.rememberedFor = state;
    const key = path.join('\0');
    if (!remembered.has(key)) remembered.set(key, await this.lookUp(path, signal));
    return remembered.get(key);
  }

  private async lookUp(path: readonly string[], signal: AbortSignal): Promise<NamedView | undefined> {
    const [name = '', schema, database, more] = path.toReversed();
    const rows = (await read(this.workspace.runner, signal, NAMESAKES, name)).getRowsJS();
    const namesakes = (rows as [string, string, string | null, boolean, string, string[]][])
      .filter(([each]) => fold(each) === name)
      .map(([name, schema, sql, isLasting, database, path]) => ({ name, schema, sql, isLasting, database, path }));
    const [any] = namesakes;
    if (any === undefined || more !== undefined) return undefined;
    const databases = [fold(any.database), 'temp', 'system'];
    if (database === undefined ? databases.includes(schema ?? '') : database !== databases[0]) return undefined;
    const mayBeTemporary = database === undefined && (schema === undefined || schema === 'main');
    if (mayBeTemporary && namesakes.some(({ isLasting }) => !isLasting)) return undefined;
    const schemas = schema === undefined ? [...any.path.map(fold), 'main'] : [schema];
    const [found] = schemas.flatMap((each) => namesakes.filter((row) => row.isLasting && fold(row.schema) === each));
    return found?.sql ? { schema: found.schema, name: found.name, sql: found.sql } : undefined;
  }
}
