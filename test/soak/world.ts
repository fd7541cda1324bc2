import { join } from 'node:path';
import { type Gateway, startGateway } from '../support/gateway.js';
import { startMysql } from '../support/mysql-server.js';
import { startPostgres } from '../support/postgres.js';
import { startRedis } from '../support/redis.js';
import { scratchFile } from '../support/scratch.js';
import { spillingTo } from '../support/spill.js';
import { ALICE, BOB } from '../support/stage.js';
import { makeDisk } from './disk.js';

export type Engine = 'postgres' | 'mysql' | 'duckdb';

export const ACCOUNTS = 20;
export const BALANCE = 1000;
export const SECRETS = 500;
export const SLOTS = 3;
/** Merged on every gateway; and two that the lone gateway answers early. */
export const COUNTERS = ['merged', 'windowed', 'in_redis'] as const;

export const secretOf = (id: number): string => `secret ${id * 7919}`;

const rows = (count: number, row: (id: number) => string) => Array.from({ length: count }, (_, id) => `(${row(id)})`);
const SCHEMA = [
  // No key on the token, so that a write that is applied twice shows.
  'CREATE TABLE ledger (token varchar(40))',
  'CREATE TABLE accounts (id int PRIMARY KEY, balance int)',
  `INSERT INTO accounts VALUES ${rows(ACCOUNTS, (id) => `${id}, ${BALANCE}`)}`,
  'CREATE TABLE secrets (id int PRIMARY KEY, secret varchar(40))',
  `INSERT INTO secrets VALUES ${rows(SECRETS, (id) => `${id}, '${secretOf(id)}'`)}`,
  ...COUNTERS.map((name) => `CREATE TABLE ${name} (id int PRIMARY KEY, n int); INSERT INTO ${name} VALUES (1, 0)`),
].join(';');

/** Two servers and a Redis; the gateways `steady` and `fragile` in a cluster; and `lone`, which also has a DuckDB. */
export async function startWorld() {
  const [postgres, mysql, redis] = await Promise.all([
    startPostgres({ settings: { max_connections: 200, autovacuum: 'on' } }),
    startMysql({ settings: { innodb_flush_log_at_trx_commit: 1 } }),
    startRedis({ appendOnly: true }),
  ]);
  await Promise.all([postgres.query(SCHEMA), mysql.query(SCHEMA)]);
  for (const { user, password } of [ALICE, BOB]) {
    await postgres.query(
      `CREATE USER ${user} PASSWORD '${password}'; GRANT ALL ON ALL TABLES IN SCHEMA public TO ${user}`,
    );
    await mysql.query(`CREATE USER ${user} IDENTIFIED BY '${password}'; GRANT ALL ON app.* TO ${user}`);
  }
  const disks = { steady: await makeDisk(), fragile: await makeDisk(), lone: await makeDisk() };
  const start = (name: keyof typeof disks, set: object) =>
    startGateway({
      backend: postgres,
      dataDir: join(disks[name].path, 'data'),
      set: {
        'warehouse.my.url': mysql.url(),
        'warehouse.init_warehouse.pool-size': 4,
        'warehouse.my.pool-size': 4,
        'hetu.executionplan.cache.enabled': true,
        'optimizer.reuse-table-scan': true,
        'auto-vacuum.enabled': true,
        'auto-vacuum.scan.interval': '15s',
        ...spillingTo(join(disks[name].path, 'spill')),
        ...set,
      },
    });
  const member = (name) => start(name, { 'cluster.redis-url': redis.url(), 'cluster.gateway-name': name });
  const steady = await member('steady');
  const fragile = await member('fragile');
  const lone = await start('lone', {
    'counters.redis-url': `${redis.url()}/1`,
    'warehouse.duck.url': `duckdb:${join(disks.lone.path, 'duck.duckdb')}`,
    'auth.users-file': scratchFile(
      'users.txt',
      [ALICE, BOB].map(({ user, password }) => `"${user}" "${password}"\n`).join(''),
    ),
  });
  await lone.query(SCHEMA, undefined, { ...ALICE, database: 'sluice@duck' });

  for (const gateway of [steady, lone]) {
    for (const warehouse of ['init_warehouse', 'my']) {
      await gateway.query(`CALL hg_create_query_queue('${warehouse}', 'slow', ${SLOTS}, 50)`);
      await gateway.query(`CALL hg_create_classifier('${warehouse}', 'slow', 'tagged', 50)`);
      await gateway.query(
        `CALL hg_set_classifier_rule_condition_value('${warehouse}', 'slow', 'tagged', 'tag', 'work=slow')`,
      );
    }
  }
  for (const [table, strategy] of Object.entries({ windowed: 'window', in_redis: 'redis' })) {
    const choose = `CALL sluice.set_counter_strategy('${table}', 'n', '${strategy}')`;
    await Promise.all([lone.query(choose), lone.mysql.query(choose, undefined, mysql.login)]);
  }
  const gateways: Record<string, Gateway> = { steady, fragile, lone };
  return {
    postgres,
    mysql,
    redis,
    gateways,
    disks,
    /** Straight on the engine, where it has a way in of its own. */
    ask: (engine: Engine, sql: string) =>
      engine === 'duckdb'
        ? lone.query(sql, undefined, { ...ALICE, database: 'sluice@duck' })
        : { postgres, mysql }[engine].query(sql),
    async stop() {
      await Promise.all([steady, fragile, lone].map((gateway) => gateway.kill()));
      await Promise.allSettled([steady, fragile, lone, postgres, mysql, redis].map((each) => each.stop()));
      await Promise.all(Object.values(disks).map((disk) => disk.remove()));
    },
  };
}

export type World = Awaited<ReturnType<typeof startWorld>>;
