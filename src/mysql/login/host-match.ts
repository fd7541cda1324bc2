import { isIPv4 } from 'node:net';
import { addressBytes, contains, type Network, parseCidr, parseMasked } from '../../accounts/network.js';
import type { AccountName } from './directory.js';

const WILDCARD = /(?<!\\)[%_]/;

/**
 * The accounts that a server would pick for a client known by these names and addresses: the most specific host wins,
 * and then a named user over the anonymous one. There are several only where servers leave the order open.
 */
export function bestAccounts<Each extends AccountName>(
  accounts: readonly Each[],
  hosts: readonly string[],
  isMariaDb: boolean,
): Each[] {
  const matching = accounts.filter((account) => hosts.some((host) => matches(account.host, host)));
  const rank = ({ user, host }: Each): number => 2 * specificity(host, isMariaDb) + Number(user !== '');
  const best = Math.max(...matching.map(rank));
  return matching.filter((account) => rank(account) === best);
}

/** Whether only a host's name could match it. */
export function isHostName(pattern: string): boolean {
  return /[a-z]/i.test(pattern) && !pattern.includes(':') && pattern.toLowerCase() !== 'localhost';
}

function matches(pattern: string, host: string): boolean {
  if (pattern === '') return true;
  const network = networkOf(pattern);
  if (network) return isIPv4(host) && contains(network, addressBytes(host));
  const source = pattern.replace(/\\?./gs, (piece) => {
    if (piece === '%') return '.*';
    return piece === '_' ? '.' : piece.slice(-1).replace(/\W/, '\\$&');
  });
  return new RegExp(`^${source}$`, 'i').test(host);
}

function networkOf(pattern: string): Network | undefined {
  const [address = '', mask] = pattern.split('/');
  if (mask === undefined || !isIPv4(address)) return undefined;
  try {
    return isIPv4(mask) ? parseMasked(address, mask) : parseCidr(pattern);
  } catch {
    return undefined;
  }
}

/** One host, then networks, then patterns, then `%`, then the empty host. */
function specificity(pattern: string, isMariaDb: boolean): number {
  const tier = 1 << 20;
  const network = networkOf(pattern);
  if (network) {
    const isCidr = !isIPv4(pattern.split('/')[1] ?? '');
    return 2 * tier + (isCidr ? 1024 : 0) + network.mask.reduce((sum, byte) => sum + byte);
  }
  const prefix = pattern.search(WILDCARD);
  if (prefix < 0) return pattern === '' ? 0 : 3 * tier;
  if (pattern === '%') return 1;
  // MariaDB prefers the pattern that matches fewer hosts, MySQL the one whose first wildcard comes later.
  return tier + (isMariaDb ? 256 * pattern.replace(/[%_]/g, '').length : 0) + prefix;
}
