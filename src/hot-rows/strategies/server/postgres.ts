import { SqlError } from '../../../errors.js';
import { connectPostgres } from '../../../own-connections/postgres-connection.js';
import { quoted } from '../../../postgres/dialect/quoted.js';
import type { Dialect, ObjectName, RowChange } from './dialect.js';

const name = (plain: string): string => quoted(plain);

function text(value: string): string {
  const escaped = (character: string): string => `\\U${character.codePointAt(0)?.toString(16).padStart(8, '0')}`;
  return `E'${value.replace(/[^\w .:+/-]/gu, escaped)}'`;
}

/** Unlike a cast to regclass, it needs no right on the schema. */
function classOf(table: ObjectName): string {
  return `pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n
    ON n.oid = c.relnamespace AND n.nspname = ${text(table.schema)} AND c.relname = ${text(table.name)}`;
}

const GRANTEE = "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END";
const WITH_COLUMNS = 'JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped';

function update({ table, alias, set, where }: RowChange): string {
  return `UPDATE ${table} ${alias} SET ${set.map((each) => each.join(' = ')).join(', ')} WHERE ${where}`;
}

export const POSTGRES: Dialect = {
  connect: connectPostgres,
  name,
  text,
  begin: ['BEGIN'],
  rowLock: 'FOR NO KEY UPDATE',
  setZone: (zone): string => `SET LOCAL TimeZone = ${zone === undefined ? 'DEFAULT' : text(zone)}`,
  orSkip: (): string => 'ON CONFLICT DO NOTHING',
  toSeconds: (value): string => `EXTRACT(epoch FROM ${value})::numeric(20, 6)`,
  fromSeconds: (seconds, { type }): string =>
    `(${type.includes('with time zone') ? 'timestamptz' : 'timestamp'} 'epoch' + interval '${seconds} seconds')`,
  changeBoth: (first, second): string =>
    `WITH changed AS (${update(first)} RETURNING 1) ${update(second)} AND EXISTS (SELECT FROM changed)`,
  conflict: (message): SqlError => new SqlError('40001', message, { hint: 'Retry the transaction.' }),

  tableOptions: '',
  wideType: (): string => 'numeric',
  createSide: (side, main, key, comment): string[] => [
    `CREATE TABLE ${side} WITH (fillfactor = 50) AS SELECT ${key}, 0::smallint AS slot FROM ${main} WITH NO DATA`,
    `ALTER TABLE ${side} ADD PRIMARY KEY (${key}, slot)`,
    `COMMENT ON TABLE ${side} IS '${comment}'`,
  ],
  lockTable: (table): string[] => ['BEGIN', `LOCK TABLE ${table}`],
  unlockTable: 'COMMIT',
  commentOf: (table): string => `SELECT pg_catalog.obj_description(c.oid, 'pg_class') FROM ${classOf(table)}`,
  rightsOn: (table): string =>
    `SELECT a.attname, pg_catalog.has_column_privilege(c.oid, a.attnum, 'SELECT')::int,
      pg_catalog.has_column_privilege(c.oid, a.attnum, 'UPDATE')::int FROM ${classOf(table)} ${WITH_COLUMNS}`,
  grantsOn: (table): string =>
    `SELECT ${GRANTEE}, privilege_type, attname FROM (
      SELECT (aclexplode(COALESCE(c.relacl, acldefault('r', c.relowner)))).*, NULL::name AS attname FROM ${classOf(table)}
      UNION ALL SELECT (aclexplode(a.attacl)).*, a.attname FROM ${classOf(table)} ${WITH_COLUMNS}
    ) grants WHERE privilege_type IN ('SELECT', 'UPDATE')`,
  defaultGrantsOn: (table): string =>
    `SELECT ${GRANTEE}, privilege_type FROM ${classOf(table)}, aclexplode(c.relacl) WHERE grantee <> c.relowner`,
};
