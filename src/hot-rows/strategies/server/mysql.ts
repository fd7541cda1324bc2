import type { SqlError } from '../../../errors.js';
import { quoted } from '../../../mysql/dialect/quoted.js';
import { MysqlError } from '../../../mysql/protocol/errors.js';
import { connectMysql } from '../../../own-connections/mysql-connection.js';
import type { StoredColumn } from '../definition.js';
import type { Dialect, ObjectName } from './dialect.js';

/** A deadlock's 1213 would tell the client that its transaction was rolled back. */
const LOCK_WAIT_TIMEOUT = 1205;
const EPOCH = "TIMESTAMP '1970-01-01 00:00:00'";
/** MariaDB lists a role as `'name'@''`, which its GRANT takes for the account `'name'@'%'`. */
const GRANTEE = `/*M! TRIM(TRAILING ${text("@''")} FROM */ grantee /*M! ) */`;

function text(value: string): string {
  return `_utf8mb4 X'${Buffer.from(value).toString('hex')}'`;
}

/** MariaDB's lists of grants compare names without their case, even where `posts` and `Posts` are two tables. */
function isNamed({ schema, name }: ObjectName): string {
  const is = (column: string, value: string): string =>
    `${column} = ${text(value)} AND (@@lower_case_table_names > 0 OR HEX(${column}) = HEX(${text(value)}))`;
  return `${is('table_schema', schema)} AND ${is('table_name', name)}`;
}

function isInstant({ type }: StoredColumn): boolean {
  return type.startsWith('timestamp');
}

export const MYSQL: Dialect = {
  connect: connectMysql,
  name: quoted,
  text,
  // InnoDB takes its snapshot at the first plain read.
  begin: ['SET time_zone = DEFAULT', 'START TRANSACTION'],
  rowLock: 'FOR UPDATE',
  setZone: (zone): string => `SET time_zone = ${zone === undefined ? 'DEFAULT' : text(zone)}`,
  orSkip: (column): string => `ON DUPLICATE KEY UPDATE ${column} = ${column}`,
  toSeconds: (value, column): string =>
    isInstant(column) ? `UNIX_TIMESTAMP(${value})` : `TIMESTAMPDIFF(MICROSECOND, ${EPOCH}, ${value}) * 0.000001`,
  fromSeconds: (seconds, column): string =>
    isInstant(column) ? `FROM_UNIXTIME(${seconds})` : `(${EPOCH} + INTERVAL ${seconds} SECOND)`,
  changeBoth(first, second): string {
    const set = [first, second].flatMap(({ alias, set }) => set.map((each) => `${alias}.${each.join(' = ')}`));
    return `UPDATE ${first.table} ${first.alias}, ${second.table} ${second.alias} SET ${set.join(', ')}
      WHERE ${first.where} AND ${second.where}`;
  },
  conflict: (message): SqlError => new MysqlError(LOCK_WAIT_TIMEOUT, '40001', `${message}; try restarting transaction`),

  tableOptions: 'ENGINE = InnoDB',
  wideType: (scale): string => `decimal(65, ${scale})`,
  createSide: (side, main, key, comment): string[] => [
    `CREATE TABLE ${side} (slot smallint NOT NULL DEFAULT 0, PRIMARY KEY (${key}, slot))
      ENGINE = InnoDB COMMENT = '${comment}' SELECT ${key} FROM ${main} LIMIT 0`,
  ],
  lockTable: (table): string[] => [`LOCK TABLES ${table} WRITE`],
  unlockTable: 'UNLOCK TABLES',
  commentOf: (table): string => `SELECT table_comment FROM information_schema.tables WHERE ${isNamed(table)}`,
  rightsOn: (table): string =>
    `SELECT LOWER(column_name), privileges LIKE '%select%', privileges LIKE '%update%'
      FROM information_schema.columns WHERE ${isNamed(table)}`,
  // A grant on the database covers a new table by itself. A grantee's own quotes come unescaped, so it is left out.
  grantsOn: (table): string =>
    `SELECT ${GRANTEE}, privilege_type, name FROM (
      SELECT grantee, privilege_type, NULL AS name FROM information_schema.table_privileges WHERE ${isNamed(table)}
      UNION ALL SELECT grantee, privilege_type, LOWER(column_name)
      FROM information_schema.column_privileges WHERE ${isNamed(table)}
    ) grants WHERE privilege_type IN ('SELECT', 'UPDATE') AND grantee REGEXP ${text("^'[^'\\\\]*'@'[^'\\\\]*'$")}`,
  // MySQL has no default privileges.
  defaultGrantsOn: (): string => 'SELECT NULL, NULL LIMIT 0',
};
