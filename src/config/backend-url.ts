import type { Backend, DuckDbBackend, PostgresBackend } from './config.js';
import { BadValue, NOT_SUPPORTED } from './config-error.js';
import { parsePostgresUrl, showPostgresUrl } from './postgres-url.js';
import { path, type ValueType } from './value-types.js';

const FORMS = 'postgres://user:password@host:port/database or duckdb:FILE';

export const backendUrl: ValueType<Backend> = {
  name: 'URL',
  secret: true,
  parse(text, baseDir): Backend {
    const scheme = /^\w+(?=:)/.exec(text)?.[0].toLowerCase();
    switch (scheme) {
      case 'postgres':
      case 'postgresql':
        return parsePostgresUrl(text, baseDir);
      case 'duckdb':
        return parseDuckDbUrl(text, baseDir);
      case 'mysql':
      case 'mariadb':
      case 'trino':
        throw new BadValue(`${scheme}:// servers are ${NOT_SUPPORTED}`);
      default:
        throw new BadValue(`must be ${FORMS}`);
    }
  },
  show: showBackend,
};

/** Another server, which an embedded database cannot be. */
export const serverUrl: ValueType<PostgresBackend> = {
  ...backendUrl,
  parse(text, baseDir): PostgresBackend {
    const backend = backendUrl.parse(text, baseDir);
    if (backend.kind === 'duckdb') throw new BadValue('must name a server: a DuckDB file has no replica');
    return backend;
  },
};

/** The backend as a URL, with its password masked. */
export function showBackend(backend: Backend): string {
  return backend.kind === 'duckdb' ? `duckdb:${backend.file}` : showPostgresUrl(backend);
}

function parseDuckDbUrl(text: string, baseDir: string): DuckDbBackend {
  const file = text.replace(/^duckdb:(\/\/)?/i, '');
  if (file === '' || file.startsWith(':memory:')) throw new BadValue('must name a file, as in duckdb:sales.duckdb');
  if (file.includes('?')) throw new BadValue('a duckdb: URL takes no parameters');
  return { kind: 'duckdb', file: path.parse(file, baseDir) };
}
