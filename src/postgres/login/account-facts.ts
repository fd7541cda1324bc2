import { SqlError } from '../../errors.js';
import type { Startup } from './startup-packet.js';

export interface RoleFacts {
  /** Null when there is none, or when verifiers are hidden. */
  readonly verifier: string | null;
  readonly canLogin: boolean;
  readonly superuser: boolean;
  readonly connectionLimit: number;
  readonly expired: boolean;
  /** Seconds since 1970. */
  readonly validUntil: number | null;
  /** Direct and indirect. */
  readonly memberOf: readonly string[];
  /** Changes with its attributes and memberships. */
  readonly version: string;
}

export interface DatabaseFacts {
  readonly allowsConnections: boolean;
  readonly connectionLimit: number;
  /** Of this role, as are the settings behind `version`. */
  readonly mayConnect: boolean | null;
  readonly version: string;
}

/** What a server's catalog says about one user and one database. Null: it does not exist. */
export interface AccountFacts {
  readonly verifiersVisible: boolean;
  readonly role: RoleFacts | null;
  readonly database: DatabaseFacts | null;
}

export const VERIFIERS_VISIBLE_SQL = `
  SELECT has_column_privilege('pg_authid', 'rolpassword', 'SELECT')
     AND has_column_privilege('pg_authid', 'rolname', 'SELECT')`;

/** Gives `AccountFacts` as JSON for user $1 and database $2. */
export function accountFactsSql(verifiersVisible: boolean): string {
  return `
  WITH RECURSIVE
    account AS (SELECT * FROM pg_roles WHERE rolname = $1),
    grants AS (
      SELECT m.roleid, m::text AS entry FROM pg_auth_members m JOIN account a ON m.member = a.oid
      UNION
      SELECT m.roleid, m::text FROM pg_auth_members m JOIN grants g ON m.member = g.roleid)
  SELECT json_build_object(
    'verifiersVisible', ${verifiersVisible},
    'role', (SELECT json_build_object(
      'verifier', ${verifiersVisible ? '(SELECT rolpassword FROM pg_authid WHERE rolname = $1)' : 'NULL'},
      'canLogin', rolcanlogin,
      'superuser', rolsuper,
      'connectionLimit', rolconnlimit,
      'expired', coalesce(rolvaliduntil < now(), false),
      'validUntil', CASE WHEN isfinite(rolvaliduntil) THEN extract(epoch FROM rolvaliduntil) END,
      'memberOf', ARRAY(SELECT DISTINCT pg_get_userbyid(roleid) FROM grants ORDER BY 1),
      'version', a::text || ARRAY(SELECT entry FROM grants ORDER BY 1)::text) FROM account a),
    'database', (SELECT json_build_object(
      'allowsConnections', datallowconn,
      'connectionLimit', datconnlimit,
      'mayConnect', (SELECT has_database_privilege(a.oid, d.oid, 'CONNECT') FROM account a),
      'version', d.oid::text || ARRAY(
        SELECT s::text FROM pg_db_role_setting s
        WHERE setdatabase IN (0, d.oid) AND setrole IN (0, (SELECT oid FROM account)) ORDER BY 1)::text)
      FROM pg_database d WHERE datname = $2))`;
}

/** The server's checks after the password, in its order and its words. */
export function checkAccess({ role, database }: AccountFacts, { user, database: name }: Startup): void {
  if (!role) throw new SqlError('28000', `role "${user}" does not exist`);
  if (!role.canLogin) throw new SqlError('28000', `role "${user}" is not permitted to log in`);
  if (role.connectionLimit === 0 && !role.superuser) {
    throw new SqlError('53300', `too many connections for role "${user}"`);
  }
  if (!database) throw noSuchDatabase(name);
  if (!database.allowsConnections) {
    throw new SqlError('55000', `database "${name}" is not currently accepting connections`);
  }
  if (!database.mayConnect) {
    throw new SqlError('42501', `permission denied for database "${name}"`, {
      detail: 'User does not have CONNECT privilege.',
    });
  }
  if (database.connectionLimit === 0 && !role.superuser) {
    throw new SqlError('53300', `too many connections for database "${name}"`);
  }
}

export function noSuchDatabase(name: string, hint?: string): SqlError {
  const at = name.lastIndexOf('@');
  const warehouse = at < 0 ? '' : `, and neither does warehouse "${name.slice(at + 1)}"`;
  return new SqlError('3D000', `database "${name}" does not exist${warehouse}`, { hint });
}
