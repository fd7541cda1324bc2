import { isIPv6 } from 'node:net';
import { EMBEDDED_DATABASE, EMBEDDED_USER } from '../accounts/embedded-password.js';
import { type Config, FIRST_WAREHOUSE } from '../config/config.js';
import { VERSION } from './version.js';

const EVERY_ADDRESS: Readonly<Record<string, string>> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

export interface Started {
  readonly port: number;
  readonly httpPort: number;
  readonly embeddedPassword: string | undefined;
}

/** What `serve` prints once it is up. The only password that it shows is one that Sluice made itself. */
export function banner(config: Config, { port, httpPort, embeddedPassword }: Started): string {
  const address = EVERY_ADDRESS[config.host] ?? config.host;
  const host = isIPv6(address) ? `[${address}]` : address;
  const backend = config.warehouses.get(FIRST_WAREHOUSE)?.backend;
  const [user, database] =
    backend?.kind === 'postgres' ? [backend.user, backend.database] : [EMBEDDED_USER, EMBEDDED_DATABASE];
  const password = backend?.kind === 'duckdb' && !config.embedded.password ? `:${inUrl(embeddedPassword ?? '')}` : '';
  return [
    `Sluice ${VERSION} is ready.`,
    `  psql postgres://${inUrl(user)}${password}@${host}:${port}/${inUrl(database)}`,
    `  http://${host}:${httpPort}/healthz`,
    '',
  ].join('\n');
}

/** What is left unescaped means nothing to a shell either. */
function inUrl(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*~]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
}
