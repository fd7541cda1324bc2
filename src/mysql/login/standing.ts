import { Command } from '../protocol/codes.js';
import { MysqlError } from '../protocol/errors.js';
import type { AccountName } from './directory.js';
import { sha256 } from './plugins.js';
import { passwordExpired } from './refusals.js';
import type { Line } from './server-transport.js';
import { query, run } from './text-query.js';

/** MariaDB lets an expired account in, and then refuses its statements. */
const MUST_CHANGE_PASSWORD = 1820;
/** As bytes, so that the connection's character set does not matter. */
export const WHO = 'CAST(CURRENT_USER() AS BINARY)';

/** What a server tells any account about itself. */
export interface Standing {
  readonly account: AccountName;
  readonly requiresTls: boolean;
  /** Over a Unix socket, the server may have let the gateway's own system user in without looking at the password. */
  readonly trustsSocket: boolean;
  /** Changes with its privileges and active roles. */
  readonly grants: string;
  /** How its sessions begin, which `init_connect` may have changed. */
  readonly autocommit: boolean;
  readonly sqlMode: string;
  /** Why it may not use the database that was asked for. */
  readonly databaseError?: MysqlError;
}

/** The line must take several statements at once. */
export async function readStanding(line: Line, database: string): Promise<Standing> {
  const sql = `SELECT ${WHO}, @@autocommit + 0, CAST(@@sql_mode AS BINARY) LIMIT 1; SHOW CREATE USER CURRENT_USER(); SHOW GRANTS`;
  const [session, creation, grants = []] = await query(line, sql).catch(rethrowExpired);
  const [name, autocommit, sqlMode] = session?.[0] ?? [];
  const definition = creation?.[0]?.[0] ?? '';
  const standing = {
    account: splitAccount(name ?? ''),
    requiresTls: / REQUIRE (SSL|X509|ISSUER|SUBJECT|CIPHER)\b/.test(definition),
    trustsSocket: / (VIA|OR|WITH) '?(unix|auth)_socket\b/.test(definition),
    autocommit: autocommit !== '0',
    sqlMode: sqlMode ?? '',
    grants: sha256(Buffer.from(grants.map(String).sort().join('\n'))).toString('base64'),
  };
  try {
    if (database !== '') await run(line, Command.InitDb, database);
    return standing;
  } catch (error) {
    if (!(error instanceof MysqlError)) throw error;
    return { ...standing, databaseError: error };
  }
}

export function rethrowExpired(error: unknown): never {
  throw error instanceof MysqlError && error.code === MUST_CHANGE_PASSWORD ? passwordExpired() : error;
}

export function splitAccount(text: string): AccountName {
  const at = text.lastIndexOf('@');
  return { user: text.slice(0, at), host: text.slice(at + 1) };
}

export function sameAccount(left: AccountName, right: AccountName): boolean {
  return left.user === right.user && left.host.toLowerCase() === right.host.toLowerCase();
}

export function showAccount({ user, host }: AccountName): string {
  return `'${user}'@'${host}'`;
}
