import type { AccountKey, LookupConnection } from '../../accounts/account-lookup.js';
import type { MysqlBackend } from '../../config/config.js';
import type { TextRow } from '../../statement/plan.js';
import { MysqlError } from '../protocol/errors.js';
import type { Collation } from './collations.js';
import { ownLogin } from './connect-server.js';
import { checksumSql, Directory, directorySql } from './directory.js';
import { isMariaDb, prepareOwnSession } from './own-queries.js';
import { sha256 } from './plugins.js';
import { newSessionStatus, type ServerProfile, versionNumber } from './server-profile.js';
import { dial, type Line } from './server-transport.js';
import { readStanding, type Standing } from './standing.js';
import { hangUp, query, queryWithin, quote } from './text-query.js';

/** No privilege on the database, or on the table. */
const NOT_ALLOWED: readonly number[] = [1044, 1142];
const COLLATIONS_SQL = 'SELECT ID, COLLATION_NAME, CHARACTER_SET_NAME FROM information_schema.COLLATIONS WHERE ID > 0';
/** Those past the ones that are read only go into the stamp. */
const SETTINGS = [
  'version',
  'sql_mode',
  'autocommit',
  'max_connections',
  'skip_name_resolve',
  'collation_server',
  'character_set_server',
  'default_password_lifetime',
];
const MYSQL_SETTINGS = ['mandatory_roles', 'activate_all_roles_on_login', 'offline_mode'];

export interface Findings {
  readonly profile: ServerProfile;
  /** False also if the backend URL's account cannot see it. */
  readonly databaseExists: boolean;
}

/** A connection of the backend URL's account that finds out, in one round trip, whether anything has changed. */
export class CatalogConnection implements LookupConnection<Findings> {
  private loaded: { readonly directory: Directory; readonly checksums: string } | undefined;

  private constructor(
    private readonly backend: MysqlBackend,
    private readonly line: Line,
    private readonly collations: ReadonlyMap<number, Collation>,
    private readonly ownStanding: Standing,
    private readonly seesGrants: boolean,
  ) {}

  static open(backend: MysqlBackend, timeoutMs: number): Promise<CatalogConnection> {
    return dial(backend, ownLogin(backend), { timeoutMs }, async (line) => {
      const standing = await readStanding(line, '');
      await prepareOwnSession(line, timeoutMs);
      const [rows = []] = await query(line, COLLATIONS_SQL);
      const collations = new Map(
        rows.map(([id, name, charset]) => [Number(id), { name: `${name}`, charset: `${charset}` }]),
      );
      return new CatalogConnection(backend, line, collations, standing, await maySeeGrants(line));
    });
  }

  async lookUp(keys: readonly AccountKey[], timeoutMs: number): Promise<Findings[]> {
    const ask = (statements: string[]): Promise<TextRow[][]> =>
      queryWithin(this.backend, this.line, statements.join(';'), timeoutMs);
    const isMaria = isMariaDb(this.line);
    const settingsSql = `SELECT ${[...SETTINGS, ...(isMaria ? [] : MYSQL_SETTINGS)].map((name) => `@@GLOBAL.${name}`)}`;
    try {
      const grantsSql = this.seesGrants ? [checksumSql(isMaria), ...databasesSql(keys)] : [];
      const [settings, checksums, databases = []] = await ask([settingsSql, ...grantsSql]);
      if (checksums && this.loaded?.checksums !== String(checksums)) {
        const [accounts = [], edges = [], after] = await ask([directorySql(isMaria), checksumSql(isMaria)]);
        // If the tables changed meanwhile, the next lookup reads them again.
        const settled = String(after) === String(checksums);
        this.loaded = { directory: new Directory(accounts, edges), checksums: settled ? String(checksums) : '' };
      }
      const profile = this.profile(settings?.[0] ?? [], checksums);
      const existing = new Set(databases.map(([name]) => name));
      return keys.map(({ database }) => ({ profile, databaseExists: existing.has(database) }));
    } catch (error) {
      this.close();
      throw error;
    }
  }

  close(): void {
    void hangUp(this.line);
  }

  private profile(settings: TextRow, checksums: TextRow[] | undefined): ServerProfile {
    const [version, sqlMode, autocommit, maxConnections, skipsNames, name, charset] = settings;
    const isMaria = isMariaDb(this.line);
    return {
      greeting: this.line.greeting,
      facts: {
        isMariaDb: isMaria,
        version: versionNumber(version ?? ''),
        sqlMode: sqlMode ?? '',
        status: newSessionStatus(isMaria, sqlMode ?? '', isOn(autocommit)),
        maxConnections: Number(maxConnections),
      },
      collations: this.collations,
      defaultCollation: { name: `${name}`, charset: `${charset}` },
      resolvesNames: !isOn(skipsNames),
      ownStanding: this.ownStanding,
      directory: this.loaded?.directory,
      stamp: checksums && sha256(Buffer.from(JSON.stringify([settings, checksums]))).toString('base64'),
    };
  }
}

async function maySeeGrants(line: Line): Promise<boolean> {
  try {
    const [checksums = []] = await query(line, checksumSql(isMariaDb(line)));
    // A table that this version lacks has no checksum.
    return checksums.every(([, checksum]) => checksum !== null);
  } catch (error) {
    if (error instanceof MysqlError && NOT_ALLOWED.includes(error.code)) return false;
    throw error;
  }
}

/** A name that the catalog's character set cannot hold names nothing, and must not fail its neighbours. */
function databasesSql(keys: readonly AccountKey[]): string[] {
  const names = new Set(keys.map(({ database }) => database).filter((name) => /^[ -\uffff]+$/u.test(name)));
  if (names.size === 0) return [];
  return [`SELECT SCHEMA_NAME FROM information_schema.SCHEMATA WHERE SCHEMA_NAME IN (${[...names].map(quote)})`];
}

function isOn(value: string | null | undefined): boolean {
  return value === '1' || value === 'ON';
}
