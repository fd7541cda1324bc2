import type { Config } from '../config/config.js';
import { EMBEDDED_USER } from './embedded-password.js';
import type { LoginFiles } from './login-files.js';

/** What the login files say that will not happen as written. */
export function fileWarnings(config: Config, files: LoginFiles): string[] {
  return [...aboutUsers(config, files), ...aboutHostRules(config, files)];
}

function* aboutUsers({ auth, warehouses }: Config, { users }: LoginFiles): Iterable<string> {
  if (auth.usersFile === undefined) return;
  const kinds = new Set([...warehouses.values()].map(({ backend }) => backend.kind));
  const servesServer = auth.method === 'file' && (kinds.has('postgres') || kinds.has('mysql'));
  if (!servesServer && !kinds.has('duckdb') && !kinds.has('trino')) {
    yield `auth.users-file has no effect: auth.method is ${auth.method}, and no warehouse is DuckDB or Trino`;
  } else if (users.size === 0) {
    yield `${auth.usersFile} lists no user with a password`;
  } else if (!servesServer && !kinds.has('trino') && users.has(EMBEDDED_USER)) {
    yield `${auth.usersFile}: the entry for "${EMBEDDED_USER}" has no effect: its password is embedded.password`;
  }
  const servesMysql = auth.method === 'file' && kinds.has('mysql');
  const servesPostgres = (auth.method === 'file' && kinds.has('postgres')) || kinds.has('duckdb') || kinds.has('trino');
  if (servesMysql === servesPostgres) return;
  for (const [user, { kind }] of users) {
    if (kind === 'plain' || (kind === 'native') === servesMysql) continue;
    yield `${auth.usersFile}: "${user}" cannot log in: its hash is for ${servesMysql ? 'PostgreSQL' : 'MySQL'} clients`;
  }
}

function* aboutHostRules({ auth }: Config, { hba = [] }: LoginFiles): Iterable<string> {
  for (const { line, method } of hba) {
    if (method === 'trust') yield `${auth.hbaFile}:${line}: Sluice asks for a password even with "trust"`;
    if (auth.method === 'passthrough' && (method === 'md5' || method === 'scram-sha-256')) {
      yield `${auth.hbaFile}:${line}: auth.method=passthrough asks for the password itself, not for ${method}`;
    }
  }
}
