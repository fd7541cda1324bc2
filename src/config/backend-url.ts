import type { Backend, DuckDbBackend, RemoteBackend } from './config.js';
import { BadValue } from './config-error.js';
import { parseServerUrl, parseTrinoUrl, showServerUrl } from './server-url.js';
import { path, type ValueType } from './value-types.js';

const FORMS =
  'postgres://user:password@host:port/database, the same with mysql://, ' +
  'trino://user@host:port/catalog/schema, or duckdb:FILE';

export const backendUrl: ValueType<Backend> = {
  name: 'URL',
  secret: true,
  parse(text, baseDir): Backend {
    const scheme = /^\w+(?=:)/.exec(text)?.[0].toLowerCase();
    switch (scheme) {
      case 'postgres':
      case 'postgresql':
        return parseServerUrl('postgres', text, baseDir);
      case 'mysql':
      case 'mariadb':
        return parseServerUrl('mysql', text, baseDir);
      case 'duckdb':
        return parseDuckDbUrl(text, baseDir);
      case 'trino':
        return parseTrinoUrl(text, baseDir);
      default:
        throw new BadValue(`must be ${FORMS}`);
    }
  },
  show: showBackend,
};

/** Another server, which an embedded database cannot be. */
export const serverUrl: ValueType<RemoteBackend> = {
  ...backendUrl,
  parse(text, baseDir): RemoteBackend {
    const backend = backendUrl.parse(text, baseDir);
    if (backend.kind === 'duckdb') throw new BadValue('must name a server: a DuckDB file has no replica');
    return backend;
  },
};

/** The backend as a URL, with its password masked. */
export function showBackend(backend: Backend): string {
  return backend.kind === 'duckdb' ? `duckdb:${backend.file}` : showServerUrl(backend);
}

function parseDuckDbUrl(text: string, baseDir: string): DuckDbBackend {
  const file = text.replace(/^duckdb:(\/\/)?/i, '');
  if (file === '' || file.startsWith(':memory:')) throw new BadValue('must name a file, as in duckdb:sales.duckdb');
  if (file.includes('?')) throw new BadValue('a duckdb: URL takes no parameters');
  return { kind: 'duckdb', file: path.parse(file, baseDir) };
}
