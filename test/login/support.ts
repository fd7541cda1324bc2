import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type pg from 'pg';
import { afterAll, beforeAll } from 'vitest';
import type { Certificate } from '../support/certificate.js';
import type { Endpoint, Login } from '../support/endpoint.js';
import { type Postgres, type PostgresOptions, startPostgres } from '../support/postgres.js';
import { runProgram } from '../support/run-program.js';
import { scratch } from '../support/scratch.js';

export type Account = Pick<Login, 'user' | 'password'>;

const { dir } = scratch();
let names = 0;

export function file(content: string | Buffer): string {
  const path = join(dir, `file-${++names}`);
  writeFileSync(path, content);
  return path;
}

export const quoted = (text: string): string => `"${text.replaceAll('"', '""')}"`;

export const usersFile = (...accounts: Account[]): string =>
  file(accounts.map(({ user, password }) => `${quoted(user)} ${quoted(password)}\n`).join(''));

export const EC_KEY = '-newkey ec -pkeyopt ec_paramgen_curve:P-256';

/** Self-signed. `key` holds the options of `openssl req` that choose the key and the signature. */
export function certificate(key = EC_KEY, altName = 'IP:127.0.0.1'): Certificate {
  const [certFile, keyFile] = [file(''), file('')];
  const request = `req -x509 -nodes -days 2 -subj /CN=sluice-test -addext subjectAltName=${altName} ${key}`.split(' ');
  execFileSync('openssl', [...request, '-out', certFile, '-keyout', keyFile], { stdio: 'pipe' });
  return { certFile, keyFile };
}

export const offering = ({ certFile, keyFile }: Certificate) => ({
  'tls.cert-file': certFile,
  'tls.key-file': keyFile,
});

/** One server for the tests of a file. */
export function useServer(options?: PostgresOptions): () => Postgres {
  let server: Postgres;
  beforeAll(async () => {
    server = await startPostgres(options);
  });
  afterAll(() => server?.stop());
  return () => server;
}

export async function createUser(
  server: Endpoint,
  { user = `user_${++names}`, password = `${user}-secret`, encryption = 'scram-sha-256', attributes = '' } = {},
): Promise<Account> {
  const literal = `'${password.replaceAll("'", "''")}'`;
  await server.query(
    `SET password_encryption = '${encryption}'; CREATE USER ${quoted(user)} PASSWORD ${literal} ${attributes}`,
  );
  return { user, password };
}

export async function verifierOf(server: Endpoint, { user }: Account): Promise<string> {
  return (await server.query('SELECT rolpassword FROM pg_authid WHERE rolname = $1', [user]))[0]?.rolpassword;
}

/** The account that node-postgres ends up as, or the refusal's SQLSTATE, message and hint. */
export function attempt(endpoint: Endpoint, config: pg.ClientConfig = {}): Promise<string> {
  return endpoint.query('SELECT session_user', [], config).then(
    ([row]) => row?.session_user,
    ({ code, message, hint }) => [code, message, hint].filter(Boolean).join(' '),
  );
}

/** The account that libpq ends up as. Rejects with what psql printed. */
export async function psqlUser(server: Postgres, url: string): Promise<string> {
  return (await runProgram(server.bin('psql'), ['-XAtwc', 'SELECT session_user', url])).trim();
}

/** Reloads the server's files, and waits until new connections have the result. */
export async function reloadServer(admin: pg.Client): Promise<void> {
  const loadedAt = async () => (await admin.query('SELECT pg_conf_load_time()::text AS at')).rows[0].at;
  const before = await loadedAt();
  await admin.query('SELECT pg_reload_conf()');
  while ((await loadedAt()) === before);
}
