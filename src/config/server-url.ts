import { isIPv6 } from 'node:net';
import { userInfo } from 'node:os';
import type { RemoteBackend, ServerBackend, SslMode, TrinoBackend } from './config.js';
import { BadValue } from './config-error.js';
import { integer, MASK, oneOf, path, type ValueType } from './value-types.js';

const PARAMETERS = ['host', 'port', 'user', 'password', 'dbname', 'sslmode', 'sslrootcert'] as const;
type Parameter = (typeof PARAMETERS)[number] | 'socket';
type Parts = Partial<Record<Parameter, string>>;
type Kind = RemoteBackend['kind'];

const OWN_NAMES = PARAMETERS.map((name): [string, Parameter] => [name, name]);
const SPELLINGS: Readonly<Record<Kind, ReadonlyMap<string, Parameter>>> = {
  postgres: new Map(OWN_NAMES),
  mysql: new Map([...OWN_NAMES, ['socket', 'socket'], ['ssl-mode', 'sslmode'], ['ssl-ca', 'sslrootcert']]),
  trino: new Map(OWN_NAMES.filter(([name]) => name !== 'dbname')),
};
const SSL_MODE = oneOf<SslMode>('disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full');
const MYSQL_SSL_MODES: ReadonlyMap<string, SslMode> = new Map([
  ['disabled', 'disable'],
  ['preferred', 'prefer'],
  ['required', 'require'],
  ['verify_ca', 'verify-ca'],
  ['verify_identity', 'verify-full'],
]);

/** Follows libpq: query parameters beat the URL's other parts, and for PostgreSQL the defaults are its own. */
export function parseServerUrl(kind: ServerBackend['kind'], text: string, baseDir: string): ServerBackend {
  const parts = splitUrl(kind, text);
  const isMysql = kind === 'mysql';
  const read = readerOf(parts, baseDir);
  const user = parts.user || userInfo().username;
  const mysqlMode = isMysql ? MYSQL_SSL_MODES.get(parts.sslmode?.toLowerCase() ?? '') : undefined;
  return {
    kind,
    host: read('socket', path) ?? (parts.host || 'localhost'),
    port: read('port', integer(1, 65_535)) ?? (isMysql ? 3306 : 5432),
    user,
    password: parts.password || undefined,
    database: parts.dbname || (isMysql ? '' : user),
    sslMode: mysqlMode ?? read('sslmode', SSL_MODE) ?? 'prefer',
    sslRootCert: read('sslrootcert', path),
  };
}

/** As with Trino's own clients, a password or port 443 implies TLS, with the certificate checked in full. */
export function parseTrinoUrl(text: string, baseDir: string): TrinoBackend {
  const parts = splitUrl('trino', text);
  const read = readerOf(parts, baseDir);
  const [database = '', schema = '', ...more] = (parts.dbname ?? '').replace(/\/$/, '').split('/');
  if (more.length > 0 || (schema && !database) || parts.host?.startsWith('/')) throw malformed('trino');
  const password = parts.password || undefined;
  const port = read('port', integer(1, 65_535));
  const sslRootCert = read('sslrootcert', path);
  const sslMode = read('sslmode', SSL_MODE) ?? (password || sslRootCert || port === 443 ? 'verify-full' : 'disable');
  if (password && sslMode === 'disable') {
    throw new BadValue('has a password and sslmode=disable; a password goes to Trino only over TLS');
  }
  return {
    kind: 'trino',
    host: parts.host || 'localhost',
    port: port ?? (sslMode === 'disable' ? 8080 : 443),
    user: parts.user || userInfo().username,
    password,
    database,
    schema,
    sslMode,
    sslRootCert,
  };
}

function readerOf(parts: Parts, baseDir: string): <T>(name: Parameter, type: ValueType<T>) => T | undefined {
  return (name, type) => {
    try {
      return parts[name] ? type.parse(parts[name], baseDir) : undefined;
    } catch (error) {
      throw new BadValue(`its ${name} ${(error as BadValue).message}`);
    }
  };
}

export function showServerUrl(backend: RemoteBackend): string {
  const account = encodeURIComponent(backend.user) + (backend.password === undefined ? '' : `:${MASK}`);
  const host = isIPv6(backend.host) ? `[${backend.host}]` : encodeURIComponent(backend.host);
  const rootCert = backend.sslRootCert === undefined ? '' : `&sslrootcert=${backend.sslRootCert}`;
  const schema = backend.kind === 'trino' && backend.schema ? `/${encodeURIComponent(backend.schema)}` : '';
  const database = encodeURIComponent(backend.database) + schema;
  return `${backend.kind}://${account}@${host}:${backend.port}/${database}?sslmode=${backend.sslMode}${rootCert}`;
}

function splitUrl(kind: Kind, text: string): Parts {
  // An @ past the host means that a password was cut at a / or ?, and its rest would be printed as another part.
  // The URL class wants a host after a user name, where libpq does not.
  if (!/^\w+:\/\/[^/?#]*([/?][^@#]*)?$/.test(text)) throw malformed(kind);
  const withHost = text.replace(/@(?!.*@)(?=[:/?]|$)/, '@localhost');
  if (!URL.canParse(withHost)) throw malformed(kind);
  const url = new URL(withHost);
  const parts: Parts = {
    host: decode(kind, url.hostname).replace(/^\[(.*)\]$/, '$1'),
    port: url.port,
    user: decode(kind, url.username),
    password: decode(kind, url.password),
    dbname: decode(kind, url.pathname.slice(1)),
  };
  // To libpq a + is not a space.
  for (const [name, value] of new URLSearchParams(url.search.replaceAll('+', '%2B'))) {
    const parameter = SPELLINGS[kind].get(name.toLowerCase());
    if (parameter === undefined) {
      // After a password, the name may be that password's own tail.
      const which = url.searchParams.has('password') ? 'an unknown parameter' : `the unknown parameter "${name}"`;
      throw new BadValue(`has ${which}; the parameters are ${[...SPELLINGS[kind].keys()].join(', ')}`);
    }
    parts[parameter] = value;
  }
  if (parts.host?.includes(',')) throw malformed(kind);
  return parts;
}

function decode(kind: Kind, part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    throw malformed(kind);
  }
}

function malformed(kind: Kind): BadValue {
  const place = kind === 'trino' ? 'catalog/schema' : 'database';
  return new BadValue(
    `is not of the form ${kind}://user:password@host:port/${place} with one host; ` +
      'percent-encode any @ / ? # or % in the user, password or database',
  );
}
