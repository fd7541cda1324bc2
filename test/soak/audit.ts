import { setTimeout as sleep } from 'node:timers/promises';
import { spillFiles } from '../support/spill.js';
import type { Books } from './books.js';
import { ACCOUNTS, BALANCE, COUNTERS, type Engine, SLOTS, type World } from './world.js';

const SETTLE_MS = 30_000;
/** Of each gateway to one server: for logins, the catalog, lock checks, maintenance and write-backs. */
const OWN_CONNECTIONS = 6;

export async function within(ms: number, holds: () => unknown): Promise<boolean> {
  for (const deadline = Date.now() + ms; !(await holds()); await sleep(200)) if (Date.now() > deadline) return false;
  return true;
}

/** Call when the clients have left. */
export async function auditWrites(world: World, books: Books): Promise<void> {
  for (const engine of ['postgres', 'mysql', 'duckdb'] as Engine[]) {
    const rows = await world.ask(engine, 'SELECT token, count(*) AS n FROM ledger GROUP BY token');
    const stored = new Map(rows.map(({ token, n }) => [token, Number(n)]));
    for (const [index, fate] of books.tokens[engine].entries()) {
      const count = stored.get(`t${index}`) ?? 0;
      stored.delete(`t${index}`);
      const fits = { acknowledged: count === 1, refused: count === 0, unknown: count <= 1 }[fate];
      books.expect(fits, () => `${engine}: the ${fate} write t${index} is stored ${count} times`);
    }
    books.expect(stored.size === 0, () => `${engine}: nobody committed ${[...stored.keys()]}`);
    const [{ total }] = await world.ask(engine, 'SELECT sum(balance) AS total FROM accounts');
    books.expect(Number(total) === ACCOUNTS * BALANCE, () => `${engine}: the accounts sum to ${total}`);
    for (const table of COUNTERS) {
      const { acknowledged, unknown } = books.countsOf(engine, table);
      const read = async () => (await world.ask(engine, `SELECT n FROM ${table}`))[0].n;
      await within(SETTLE_MS, async () => (await read()) >= acknowledged);
      const n = await read();
      const fits = n >= acknowledged && n <= acknowledged + unknown;
      books.expect(
        fits,
        () => `${engine}: ${table} is ${n}, after ${acknowledged} acknowledged and ${unknown} unknown`,
      );
    }
  }
}

export async function auditLeaks(world: World, books: Books): Promise<void> {
  const isZero = async (what: string, read: () => Promise<unknown>) => {
    let value: unknown;
    const holds = await within(SETTLE_MS, async () => {
      value = await read();
      return Number(value) <= 0;
    });
    books.expect(holds, () => `leaked: ${value} ${what}`);
  };
  const one = async (endpoint, sql) => Object.values((await endpoint.query(sql))[0])[0];
  const pooled = { init_warehouse: 0, my: 0 };
  for (const [name, gateway] of Object.entries(world.gateways)) {
    const count = (what, sql) => isZero(`${what} on ${name}`, () => one(gateway, sql));
    await count('clients', 'SELECT count(*) - 1 FROM hg_stat_activity');
    await count('slots or waiters', 'SELECT sum(running + waiting) FROM sluice.queues');
    await count('loans or waiters', 'SELECT sum(connections - idle - pipelines + pinned + waiting) FROM sluice.pools');
    await isZero(`spill files on ${name}`, async () => spillFiles(world.disks[name].path).length);
    for (const warehouse of Object.keys(pooled)) {
      const sum = `SELECT sum(connections) FROM sluice.pools WHERE warehouse_name = '${warehouse}'`;
      pooled[warehouse] += Number(await one(gateway, sum)) + OWN_CONNECTIONS;
    }
  }
  const { postgres, mysql } = world;
  const sessions = "FROM pg_stat_activity WHERE backend_type = 'client backend'";
  await isZero('transactions on PostgreSQL', () =>
    one(postgres, `SELECT count(*) ${sessions} AND state LIKE 'idle in%'`),
  );
  await isZero('transactions on MariaDB', () => one(mysql, 'SELECT count(*) FROM information_schema.innodb_trx'));
  await isZero('connections to PostgreSQL', () =>
    one(postgres, `SELECT count(*) - ${pooled.init_warehouse} ${sessions}`),
  );
  await isZero('connections to MariaDB', () =>
    one(mysql, `SELECT count(*) - ${pooled.my} FROM information_schema.processlist`),
  );

  // A lease that was lost in Redis would show only as a limit that cannot be reached.
  const { fragile } = world.gateways;
  const naps = Array.from({ length: SLOTS + 2 }, () => fragile.query("SELECT pg_sleep(3) /*work='slow'*/"));
  await sleep(2000);
  const running = await one(postgres, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
  books.expect(Number(running) === SLOTS, () => `${running} statements ran under a limit of ${SLOTS}`);
  await Promise.all(naps);
}
