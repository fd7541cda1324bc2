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
  type Trigger,
} from './catalog.js';
import { isGranted, parseGrants } from './grants.js';
import { Inquiry, NO_ROWS, OF_TABLES } from './inquiry.js';
import { fetchRestrictions } from './restrictions.js';
import { usageOfBody, usageOfExpression } from './stored-code.js';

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

async function fetchDefaults(scope: CatalogScope, { isMariaDb }: Server): Promise<Map<string, string>> {
  const limit = isMariaDb ? 'max_statement_time' : 'max_execution_time';
  const names = ['innodb_lock_wait_timeout', limit, 'time_zone', 'system_time_zone', 'lc_messages'];
  // It fails on a server without InnoDB.
  const [values = []] = await scope.query(`SELECT ${names.map((name) => `@@global.${name}`)}`, []).catch(NO_ROWS);
  return new Map(values.map((value, index) => [names[index] as string, value ?? '']));
}

function columnOf([name, type, extra, fallback, fullType, nullable, expression]: TextRow): Column {
  return {
    name: name?.toLowerCase() ?? '',
    type: type?.toLowerCase() ?? '',
    fullType: fullType ?? '',
    isNullable: nullable !== 'NO',
    expression: expression || undefined,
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
      expressions: parts.flatMap(([, , , , expression]) => expression ?? []),
      isUnique: parts.every(([, , , nonUnique]) => nonUnique === '0'),
      isKey: parts.every(([, column, isUsable]) => column && isUsable === '1'),
    };
  });
}

/** From MariaDB 12 on, one trigger can have several events. */
function triggersOf([events, text, mode]: TextRow, server: Server): Trigger[] {
  const body = usageOfBody(text, mode ?? '', [], server);
  return (events ?? '').split(',').map((event) => ({ event: event.trim(), body }));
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
    `SELECT table_name, column_name, data_type, extra, column_default, column_type, is_nullable, generation_expression
     FROM information_schema.columns ${OF_TABLES}`,
  );
  const expression = !server.isMariaDb && server.version >= 80_013 ? 'expression' : 'NULL';
  const indexes = await ifStored(
    `SELECT table_name, index_name, column_name, ${usableKey(server)}, non_unique, ${expression}
     FROM information_schema.statistics ${OF_TABLES}`,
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
        ? triggers(name).flatMap((row) => triggersOf(row, server))
        : undefined,
      view: type === 'VIEW' ? usageOfExpression(views(name)[0]?.[0], server) : undefined,
      readAt: inquiry.startedAt,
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
  if (kind === 'restrictions') return fetchRestrictions(inquiry);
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
    else if (kind === 'defaults') entries.set(key, await fetchDefaults(scope, server));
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
