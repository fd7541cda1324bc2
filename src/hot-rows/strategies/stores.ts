import { join } from 'node:path';
import type { HotRowHost } from '../host.js';
import { Batches } from './batches/batches.js';
import { Journal } from './batches/journal.js';
import { Markers } from './batches/markers.js';
import { RedisLedger } from './batches/redis-ledger.js';
import type { RedisLink } from './batches/redis-link.js';
import type { EarlyStrategy } from './definition.js';
import { Shards } from './shards/shards.js';
import { SideTable } from './shards/side-table.js';
import type { Site } from './site.js';
import type { StoreHome } from './store.js';

export interface StoreMaker {
  /** Call once its table is there. */
  make(home: StoreHome): Batches | Shards;
  /** For a new store that will not be made after all. */
  discard?(): Promise<void>;
}

/** Does what can fail at the gateway's end. */
export async function openStore(
  strategy: EarlyStrategy,
  id: string,
  host: HotRowHost,
  redis: RedisLink,
): Promise<StoreMaker> {
  if (strategy === 'shard') return { make: (home): Shards => new Shards(id, home) };
  if (strategy === 'redis')
    return { make: (home): Batches => new Batches(id, new RedisLedger(id, redis, host.log), home) };
  const journal = await Journal.open(join(host.config().dataDir, 'counters', `${id}.journal`), host.log);
  return { make: (home): Batches => new Batches(id, journal, home), discard: (): Promise<void> => journal.remove() };
}

/** Makes what the store needs on the server, having shown that the backend URL's account can write the counter. */
export function installStore(site: Site, strategy: EarlyStrategy, column: string): Promise<void> {
  const { dialect, definition, main } = site;
  const name = dialect.name(column);
  return site.use('quick', async (connection) => {
    await connection.run([
      ...dialect.begin,
      `SELECT ${site.names(definition.key)} FROM ${main} WHERE 1 = 0 ${dialect.rowLock} SKIP LOCKED`,
      `UPDATE ${main} SET ${name} = ${name} WHERE 1 = 0`,
      'ROLLBACK',
    ]);
    const part = strategy === 'shard' ? new SideTable(site) : new Markers(site, definition.stores[strategy] ?? '');
    await part.install(connection);
  });
}
