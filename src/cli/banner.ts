import { isIPv6 } from 'node:net';
import { EMBEDDED_DATABASE, EMBEDDED_USER, usesEmbeddedPassword } from '../accounts/embedded-password.js';
import type { Config } from '../config/config.js';
import { firstOfProtocol } from '../config/protocols.js';
import { inShell } from './terminal.js';
import { VERSION } from './version.js';

const EVERY_ADDRESS: Readonly<Record<string, string>> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

export interface Started {
  readonly port: number;
  readonly mysqlPort?: number | undefined;
  readonly httpPort: number;
  readonly embeddedPassword: string | undefined;
}

/** What `serve` prints once it is up. The only password that it shows is one that Sluice made itself. */
export function banner(config: Config, started: Started): string {
  const address = EVERY_ADDRESS[config.host] ?? config.host;
  const host = isIPv6(address) ? `[${address}]` : address;
  return [
    `Sluice ${VERSION} is ready.`,
    ...psqlLine(config, host, started),
    ...mysqlLine(config, address, started),
    `  Console: ${config.tls.certFile ? 'https' : 'http'}://${host}:${started.httpPort}/`,
    '',
  ].join('\n');
}

function* psqlLine(config: Config, host: string, { port, embeddedPassword }: Started): Iterable<string> {
  const backend = firstOfProtocol(config, 'postgres')?.backend;
  if (!backend) return;
  const [user, database] =
    backend.kind === 'duckdb' ? [EMBEDDED_USER, EMBEDDED_DATABASE] : [backend.user, backend.database];
  const password =
    usesEmbeddedPassword(backend) && !config.embedded.password ? `:${inUrl(embeddedPassword ?? '')}` : '';
  yield `  psql postgres://${inUrl(user)}${password}@${host}:${port}/${inUrl(database)}`;
}

function* mysqlLine(config: Config, address: string, { mysqlPort }: Started): Iterable<string> {
  const backend = firstOfProtocol(config, 'mysql')?.backend;
  if (backend?.kind !== 'mysql' || mysqlPort === undefined) return;
  // To these clients, localhost means the server's own Unix socket.
  const host = address.toLowerCase() === 'localhost' ? `${address} --protocol=tcp` : address;
  const database = backend.database && ` ${inShell(backend.database)}`;
  yield `  mysql -h ${host} -P ${mysqlPort} -u ${inShell(backend.user)} -p${database}`;
}

/** What is left unescaped means nothing to a shell either. */
function inUrl(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*~]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
}
