import { isIPv6 } from 'node:net';
import type { ServerBackend } from './config.js';
import { BadValue } from './config-error.js';
import { address, integer, type ValueType } from './value-types.js';

const HOST_AND_PORT = /^(\[.*\]|[^:]*)(?::(\d+))?$/;

export const serverAddress: ValueType<string> = {
  name: 'host:port',
  parse(text): string {
    split(text);
    return text.toLowerCase();
  },
  // Somebody will write a whole URL here.
  secret: true,
};

export function addressOf({ host, port }: Pick<ServerBackend, 'host' | 'port'>): string {
  return `${isIPv6(host) ? `[${host}]` : host.toLowerCase()}:${port}`;
}

/** Equal for servers that have the same accounts. */
export function accountsOf(backend: ServerBackend): string {
  return backend.accountsOf ?? addressOf(backend);
}

/** Another server, with the account, database and TLS settings of `backend`, and by default its port. */
export function serverAt(backend: ServerBackend, text: string): ServerBackend {
  const { host, port = backend.port } = split(text);
  return { ...backend, host, port, accountsOf: accountsOf(backend) };
}

function split(text: string): { host: string; port: number | undefined } {
  const [, host, port] = HOST_AND_PORT.exec(text) ?? [];
  try {
    return { host: address.parse(host ?? '', ''), port: port ? integer(1, 65_535).parse(port, '') : undefined };
  } catch {
    throw new BadValue('must be host or host:port, with an IPv6 address in brackets; the account comes from the URL');
  }
}
