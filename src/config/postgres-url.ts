import { isIPv6 } from 'node:net';
import { userInfo } from 'node:os';
import type { PostgresBackend, SslMode } from './config.js';
import { BadValue } from './config-error.js';
import { integer, MASK, oneOf, path, type ValueType } from './value-types.js';

const PARAMETERS = ['host', 'port', 'user', 'password', 'dbname', 'sslmode', 'sslrootcert'] as const;
type Parameter = (typeof PARAMETERS)[number];
type Parts = Partial<Record<Parameter, string>>;

const SSL_MODE = oneOf<SslMode>('disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full');
const MALFORMED =
  'is not of the form postgres://user:password@host:port/database with one host; ' +
  'percent-encode any @ / ? # or % in the user, password or database';

/** Follows libpq: query parameters beat the URL's other parts, and the defaults are its own. */
export function parsePostgresUrl(text: string, baseDir: string): PostgresBackend {
  const parts = splitUrl(text);
  const read = <T>(name: Parameter, type: ValueType<T>): T | undefined => {
    try {
      return parts[name] ? type.parse(parts[name], baseDir) : undefined;
    } catch (error) {
      throw new BadValue(`its ${name} ${(error as BadValue).message}`);
    }
  };
  if (parts.host?.includes(',')) throw new BadValue(MALFORMED);
  const user = parts.user || userInfo().username;
  return {
    kind: 'postgres',
    host: parts.host || 'localhost',
    port: read('port', integer(1, 65_535)) ?? 5432,
    user,
    password: parts.password || undefined,
    database: parts.dbname || user,
    sslMode: read('sslmode', SSL_MODE) ?? 'prefer',
    sslRootCert: read('sslrootcert', path),
  };
}

export function showPostgresUrl(backend: PostgresBackend): string {
  const account = encodeURIComponent(backend.user) + (backend.password === undefined ? '' : `:${MASK}`);
  const host = isIPv6(backend.host) ? `[${backend.host}]` : encodeURIComponent(backend.host);
  const rootCert = backend.sslRootCert === undefined ? '' : `&sslrootcert=${backend.sslRootCert}`;
  const database = encodeURIComponent(backend.database);
  return `postgres://${account}@${host}:${backend.port}/${database}?sslmode=${backend.sslMode}${rootCert}`;
}

function splitUrl(text: string): Parts {
  // An @ past the host means that a password was cut at a / or ?, and its rest would be printed as another part.
  // The URL class wants a host after a user name, where libpq does not.
  if (!/^\w+:\/\/[^/?#]*([/?][^@#]*)?$/.test(text)) throw new BadValue(MALFORMED);
  const withHost = text.replace(/@(?!.*@)(?=[:/?]|$)/, '@localhost');
  if (!URL.canParse(withHost)) throw new BadValue(MALFORMED);
  const url = new URL(withHost);
  const parts: Parts = {
    host: decode(url.hostname).replace(/^\[(.*)\]$/, '$1'),
    port: url.port,
    user: decode(url.username),
    password: decode(url.password),
    dbname: decode(url.pathname.slice(1)),
  };
  // To libpq a + is not a space.
  for (const [name, value] of new URLSearchParams(url.search.replaceAll('+', '%2B'))) {
    const parameter = PARAMETERS.find((each) => each === name.toLowerCase());
    if (parameter === undefined) {
      // After a password, the name may be that password's own tail.
      const which = url.searchParams.has('password') ? 'an unknown parameter' : `the unknown parameter "${name}"`;
      throw new BadValue(`has ${which}; the parameters are ${PARAMETERS.join(', ')}`);
    }
    parts[parameter] = value;
  }
  return parts;
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    throw new BadValue(MALFORMED);
  }
}
