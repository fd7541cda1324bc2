import { lookup, lookupService } from 'node:dns/promises';
import { LRUCache } from 'lru-cache';
import type { MysqlBackend } from '../../config/config.js';
import type { AccountName } from './directory.js';
import { isHostName } from './host-match.js';
import { usesUnixSocket } from './server-transport.js';

const LOCALHOST: readonly string[] = ['127.0.0.1', '::1'];

/** Tells under which names and addresses a server would know a client. */
export class HostNames {
  private readonly names = new LRUCache<string, Promise<string[]>>({ max: 10_000, ttl: 60_000 });

  constructor(private readonly backend: MysqlBackend) {}

  /** DNS is asked only if one of `accounts` depends on it. */
  async of(address: string, accounts: readonly AccountName[], resolvesNames: boolean): Promise<string[]> {
    if (LOCALHOST.includes(address)) {
      // A client on the gateway's machine could have used the same socket.
      if (usesUnixSocket(this.backend)) return ['localhost'];
      return resolvesNames ? [address, 'localhost'] : [address];
    }
    if (!resolvesNames || !accounts.some(({ host }) => isHostName(host))) return [address];
    const names = this.names.get(address) ?? confirmedName(address).catch(() => []);
    this.names.set(address, names, { noUpdateTTL: true });
    return [address, ...(await names)];
  }
}

/** Whoever owns an address can give it any name, so the name must lead back to it, and not look like an address. */
async function confirmedName(address: string): Promise<string[]> {
  const { hostname } = await lookupService(address, 0);
  if (/^\d+\./.test(hostname)) return [];
  return (await lookup(hostname, { all: true })).some((each) => each.address === address) ? [hostname] : [];
}
