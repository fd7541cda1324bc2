import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Endpoint } from '../test/support/endpoint.js';
import type { MysqlEndpoint } from '../test/support/mysql-endpoint.js';
import { APPLICATION, startEmptyDatabase, startMysqlDatabase } from './database.js';
import { markdownTable, whole } from './figures.js';
import { residentMegabytes } from './memory.js';
import { startSluice } from './sides.js';

const IDLE_CLIENTS = 10_000;
const IDLE_TARGET_MB = 300;

/** The gateway's memory with many clients that have each run one statement, as a Markdown table. */
export async function idleClients(): Promise<string> {
  const rows: string[][] = [];
  for (const [name, start] of Object.entries({ PostgreSQL: startEmptyDatabase, MariaDB: startMysqlDatabase })) {
    const server = await start();
    rows.push([name, ...(await measure(server).finally(() => server.stop()))]);
  }
  return markdownTable([`${whole(IDLE_CLIENTS)} idle clients`, 'Memory before', 'With them', 'Target'], rows);
}

async function measure(server: Endpoint | MysqlEndpoint): Promise<string[]> {
  const { endpoint, pid, stop } = await startSluice(server);
  const before = residentMegabytes(pid as number);
  const clients = await pLimit(16).map(new Array(IDLE_CLIENTS).fill(0), async () => {
    const client = await endpoint.connect(APPLICATION);
    await client.query('SELECT 1');
    return client;
  });
  await sleep(2000);
  const megabytes = residentMegabytes(pid as number);
  await Promise.all(clients.map((client) => client.end()));
  await stop();
  const verdict = `under ${IDLE_TARGET_MB} MB, ${megabytes < IDLE_TARGET_MB ? 'met' : 'missed'}`;
  return [`${whole(before)} MB`, `${whole(megabytes)} MB`, verdict];
}
