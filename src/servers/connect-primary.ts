import type { Duplex } from 'node:stream';
import type { ServerBackend } from '../config/config.js';
import { isOutage } from '../routing/recovery.js';
import { unreachable } from '../wire/server-socket.js';
import type { ServerSet } from './server-set.js';
import { unlessGivenUp } from './unless-given-up.js';

/** Opens a connection to the primary. During a failover it waits for the new one, for up to `pool.connect-timeout`. */
export async function connectPrimary<Link extends { readonly stream: Duplex }>(
  servers: ServerSet,
  connect: (backend: ServerBackend) => Promise<Link>,
): Promise<Link> {
  for (;;) {
    while (servers.isInInterregnum) await servers.reviewed();
    const { primary, reign } = servers;
    if (reign.barred.includes(primary.address)) throw unreachable(primary.backend, 'it is no longer the primary');
    try {
      const link = await unlessMoved(servers, connect(primary.backend));
      if (link) return link;
    } catch (error) {
      if (!isOutage(error)) throw error;
      await primary.checkAfresh();
      if (servers.primary === primary && !servers.isInInterregnum) throw error;
    }
  }
}

/** A frozen server would keep the attempt, and the pool's turn to open a connection, until its timeout. */
function unlessMoved<Link extends { readonly stream: Duplex }>(
  servers: ServerSet,
  opening: Promise<Link>,
): Promise<Link | undefined> {
  const over = new AbortController();
  return unlessGivenUp(opening, servers.moved(over.signal), ({ stream }) => stream.destroy()).finally(() =>
    over.abort(),
  );
}
