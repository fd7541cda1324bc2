import type { CatalogScope, TextRow } from '../../statement/plan.js';
import {
  type Cascade,
  type Column,
  type EntryKind,
  type Index,
  parseKey,
  type Routine,
  type Server,
  type Table,
} from './catalog.js';
import { isGranted, parseGrants } from './grants.js';
import { usageOfBody, usageOfExpression } from './stored-code.js';

/** The objects that are wanted of one database. */
class Inquiry {
  constructor(
    private readonly scope: CatalogScope,
    readonly server: Server,
    readonly schema: string,
    readonly names: readonly string[],
  ) {}

  /**
   * Gives the rows of each name. The query's first column is the name, and it ends where the list of names goes.
   * MariaDB opens only the tables that such a condition lets through, but compares names without their case.
   */
  async rows(sql: string, foldsNames = this.server.foldsNames): Promise<(name: string) => TextRow[]> {
    const fold = (name: string): string => (foldsNames ? name.toLowerCase() : name);
    const list = `(${this.names.map(() => '?').join(', ')})`;
    const byName = new Map<string, TextRow[]>();
    for (const [name, ...row] of await this.scope.query(`${sql} IN ${list}`, [this.schema, ...this.names])) {
      const rows = byName.get(fold(name ?? '')) ?? [];
      byName.set(fold(name ?? ''), rows);
      rows.push(row);
    }
    return (name): TextRow[] => byName.get(fold(name)) ?? [];
  }
}

const OF_TABLES = 'WHERE table_schema = ? AND table_name';
const NO_ROWS = (): TextRow[] => [];

async function fetchServer(scope: CatalogScope): Promise<Server> {
  const [[text, lowerCase] = []] = await scope.query('SELECT VERSION(), @@lower_case_table_names', []);
  const [major = 0, minor = 0, patch = 0] = (text ?? '').split(/\D/, 3).map(Number);
  // It fails on a server that runs without privileges.
  const grants = await scope.query('SHOW GRANTS', []).catch(NO_ROWS);
  return {
    database: scope.key || undefined,
    isMariaDb: /mariadb/i.test(text ?? ''),
    version: major * 10_000 + minor * 100 + patch,
    foldsNames: lowerCase !== '0',
    grants: parseGrants(grants.map(([line]) => line ?? '')),
  };
}

function columnOf([name, type, extra, fallback]: TextRow): Column {
  return {
    name: name?.toLowerCase() ?? '',
    type: type?.toLowerCase() ?? '',
    isAutoIncrement: /auto_increment/i.test(extra ?? ''),
    isGenerated: /(?:virtual|stored) generated|on update/i.test(extra ?? ''),
    usesSequence: /^(?!')(?:.*\W)?(?:next|last|set)val\(/is.test(fallback ?? ''),
  };
}

function indexesOf(rows: readonly TextRow[]): Index[] {
  return [...new Set(rows.map(([name]) => name ?? ''))].map((name) => {
    const parts = rows.filter(([index]) => index === name);
    return {
      name,
      columns: parts.map(([, column]) => column?.toLowerCase() ?? ''),
      isKey: parts.every(([, column, isUsable]) => column && isUsable === '1'),
    };
  });
}

/** MariaDB does not search by the hash that keeps a long column unique. */
function usableKey({ isMariaDb, version }: Server): string {
  const condition = "non_unique = 0 AND index_type = 'BTREE'";
  if (isMariaDb) return version >= 100_600 ? `${condition} AND ignored = 'NO'` : condition;
  return version >= 80_000 ? `${condition} AND is_visible = 'YES'` : condition;
}

async function fetchTables(inquiry: Inquiry): Promise<(Table | undefined)[]> {
  const { server, schema, names } = inquiry;
  const tables = await inquiry.rows(`
    SELECT table_name, table_type, engine,
      (SELECT e.transactions FROM information_schema.engines e WHERE e.engine = t.engine)
    FROM information_schema.tables t ${OF_TABLES}`);
  const types = names.flatMap((name) => tables(name).map(([type]) => type));
  const ifStored = (sql: string): Promise<(name: string) => TextRow[]> | typeof NO_ROWS =>
    types.some((type) => type !== 'VIEW') ? inquiry.rows(sql) : NO_ROWS;
  const columns = await ifStored(
    `SELECT table_name, column_name, data_type, extra, column_default FROM information_schema.columns ${OF_TABLES}`,
  );
  const indexes = await ifStored(
    `SELECT table_name, index_name, column_name, ${usableKey(server)} FROM information_schema.statistics ${OF_TABLES}`,
  );
  const triggers = await ifStored(`
    SELECT event_object_table, event_manipulation, action_statement, sql_mode FROM information_schema.triggers
    WHERE event_object_schema = ? AND event_object_table`);
  const views = types.includes('VIEW')
    ? await inquiry.rows(`SELECT table_name, view_definition FROM information_schema.views ${OF_TABLES}`)
    : NO_ROWS;
  return names.map((name) => {
    const [[type, engine, transactions] = []] = tables(name);
    if (!type) return undefined;
    return {
      schema,
      name,
      type,
      engine: engine?.toLowerCase() ?? '',
      isTransactional: transactions === 'YES',
      columns: columns(name).map(columnOf),
      indexes: indexesOf(indexes(name)),
      triggers: isGranted(server.grants, 'TRIGGER', { schema, name })
        ? triggers(name).map(([event, body, mode]) => ({
            event: event ?? '',
            body: usageOfBody(body, mode ?? '', [], server),
          }))
        : undefined,
      view: type === 'VIEW' ? usageOfExpression(views(name)[0]?.[0], server) : undefined,
    };
  });
}

async function fetchCascades(inquiry: Inquiry): Promise<Cascade[][]> {
  // To look beyond one database, MariaDB would open every table that it has.
  const schemaColumn = inquiry.server.isMariaDb ? 'constraint_schema' : 'unique_constraint_schema';
  const keys = await inquiry.rows(`
    SELECT referenced_table_name, unique_constraint_name, update_rule, delete_rule
    FROM information_schema.referential_constraints WHERE ${schemaColumn} = ? AND referenced_table_name`);
  const acts = (rule: string | null | undefined): boolean => rule !== 'RESTRICT' && rule !== 'NO ACTION';
  return inquiry.names.map((name) =>
    keys(name).map(([index, update, remove]) => ({
      index: index ?? undefined,
      onUpdate: acts(update),
      onDelete: acts(remove),
    })),
  );
}

async function fetchRoutines(inquiry: Inquiry, kind: EntryKind): Promise<(Routine | undefined)[]> {
  const { server, schema, names } = inquiry;
  const routines = await inquiry.rows(
    `SELECT routine_name, routine_schema, routine_definition, sql_mode, routine_body FROM information_schema.routines
     WHERE routine_type = '${kind}' AND routine_schema = ? AND routine_name`,
    true,
  );
  if (names.every((name) => routines(name).length === 0)) return [];
  const parameters = await inquiry.rows(
    `SELECT specific_name, parameter_name FROM information_schema.parameters
     WHERE routine_type = '${kind}' AND specific_schema = ? AND specific_name`,
    true,
  );
  return names.map((name) => {
    const row = routines(name).find(([found]) => server.foldsNames || found === schema);
    if (row === undefined) return undefined;
    const [, body, mode, language] = row;
    const locals = parameters(name).map(([parameter]) => parameter?.toLowerCase() ?? '');
    return { schema, body: usageOfBody(language === 'SQL' ? body : undefined, mode ?? '', locals, server) };
  });
}

function fetchKind(inquiry: Inquiry, kind: EntryKind): Promise<readonly unknown[]> {
  if (kind === 'table') return fetchTables(inquiry);
  return kind === 'cascades' ? fetchCascades(inquiry) : fetchRoutines(inquiry, kind);
}

/** No object has such a name, and the server would refuse to compare one with it. */
const IMPOSSIBLE_NAME = /^$|^.{65}|[\u{10000}-\u{10ffff}]/su;

export async function fetchEntries(scope: CatalogScope, keys: readonly string[]): Promise<Map<string, unknown>> {
  const server = await fetchServer(scope);
  const fold = (name: string): string => (server.foldsNames ? name.toLowerCase() : name);
  const entries = new Map<string, unknown>();
  const groups = new Map<string, { kind: EntryKind; schema: string; keys: string[]; names: string[] }>();
  for (const key of keys) {
    const { kind, schema: written, name } = parseKey(key);
    const schema = fold(written || scope.key);
    if (kind === 'server') entries.set(key, server);
    else if (!IMPOSSIBLE_NAME.test(schema) && !IMPOSSIBLE_NAME.test(name)) {
      const group = groups.get(`${kind} ${schema}`) ?? { kind, schema, keys: [], names: [] };
      groups.set(`${kind} ${schema}`, group);
      group.keys.push(key);
      group.names.push(fold(name));
    }
  }
  for (const group of groups.values()) {
    const values = await fetchKind(new Inquiry(scope, server, group.schema, group.names), group.kind);
    for (const [index, key] of group.keys.entries()) entries.set(key, values[index]);
  }
  return entries;
}
