import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished } from 'vitest';
import { type Gateway, type GatewayOptions, startGateway } from '../../support/gateway.js';
import { IS_MARIADB, type Mysql, startMysql } from '../../support/mysql-server.js';
import { MysqlTalker } from '../../support/mysql-talker.js';
import { type Postgres, startPostgres } from '../../support/postgres.js';
import { type Redis, startRedis } from '../../support/redis.js';
import { ALICE, BOB } from '../../support/stage.js';
import { eventually } from '../../support/wait.js';
import { type Startup, WireClient } from '../../support/wire-client.js';

export type Engine = 'postgres' | 'mysql';

/** Options with which nothing is written unless a statement needs it. */
export const HELD: Readonly<Record<string, string>> = {
  window: '{"window_ms": 3600000, "max_hits": 1000000}',
  redis: '{"window_ms": 3600000, "max_hits": 1000000}',
  shard: '{"window_ms": 3600000, "shards": 4}',
};

/** A server, a Redis and a gateway. On MySQL the clients are `MysqlTalker`s. Those of a test leave when it ends. */
export class Rig {
  server!: Postgres | Mysql;
  redis!: Redis;
  gateway!: Gateway;
  private tables = 0;

  constructor(readonly engine: Engine) {}

  /** What a test expects on each server. */
  pick<Value>(postgres: Value, mysql: Value): Value {
    return this.engine === 'postgres' ? postgres : mysql;
  }

  /** Alice and bob have no rights yet. */
  async startServer({ tls = false, durable = false } = {}): Promise<Postgres | Mysql> {
    const server = await (this.engine === 'postgres' ? startPostgres({ tls, durable }) : startMysql({ tls, durable }));
    for (const { user, password } of [ALICE, BOB]) {
      await server.query(`CREATE USER ${user} ${this.pick('PASSWORD', 'IDENTIFIED BY')} '${password}'`);
    }
    return server;
  }

  /** Another gateway, for this test only. */
  async ownGateway(options: GatewayOptions = {}): Promise<Gateway> {
    const gateway = await startGateway({ backend: this.server, ...options });
    onTestFinished(() => gateway.stop());
    return gateway;
  }

  /** As alice, unless told otherwise. The caller ends it. */
  open(login: Startup = ALICE, gateway = this.gateway): Promise<WireClient> {
    return this.reach(this.pick(gateway, gateway.mysql), { database: this.server.login.database, ...login });
  }

  /** As alice, bypassing the gateway. The caller ends it. */
  openDirect(): Promise<WireClient> {
    return this.reach(this.server, ALICE);
  }

  async connect(login: Startup = ALICE, gateway = this.gateway): Promise<WireClient> {
    return leavingWithTest(await this.open(login, gateway));
  }

  admin(gateway = this.gateway): Promise<WireClient> {
    return this.connect({ ...this.server.login }, gateway);
  }

  /** An admin's connection that bypasses the gateway. */
  async direct(server = this.server): Promise<WireClient> {
    return leavingWithTest(await this.reach(server, {}));
  }

  /** A new table with the rows 1 to 3, on which alice has every right. */
  async table(columns = 'cnt int NOT NULL DEFAULT 0'): Promise<Counter> {
    const name = `hits_${++this.tables}`;
    const direct = await this.direct();
    await direct.ok(
      `CREATE TABLE ${name} (id int PRIMARY KEY, name varchar(40) UNIQUE, ${columns})${this.pick('', ' CHARSET utf8mb4')}`,
      `INSERT INTO ${name} (id, name) VALUES (1, 'one'), (2, 'two'), (3, 'three')`,
      `GRANT SELECT, INSERT, UPDATE, DELETE ON ${name} TO alice`,
    );
    const [admin, alice] = await Promise.all([this.admin(), this.connect()]);
    return new Counter(name, { direct, admin, alice });
  }

  /** A new table whose `cnt` has the strategy, with nothing written unasked. */
  async counter(strategy: string, columns?: string): Promise<Counter> {
    const counter = await this.table(columns);
    await counter.choose(strategy, HELD[strategy]);
    return counter;
  }

  private reach(endpoint, login: Startup): Promise<WireClient> {
    return this.pick(WireClient, MysqlTalker).connect(endpoint, login);
  }
}

function leavingWithTest(client: WireClient): WireClient {
  onTestFinished(() => client.vanish());
  return client;
}

/** One table's column `cnt`. */
export class Counter {
  direct: WireClient;
  admin: WireClient;
  alice: WireClient;

  constructor(
    readonly name: string,
    clients: Pick<Counter, 'direct' | 'admin' | 'alice'>,
  ) {
    ({ direct: this.direct, admin: this.admin, alice: this.alice } = clients);
  }

  call(strategy: string, options?: string, column = 'cnt'): string {
    return `CALL sluice.set_counter_strategy('${this.name}', '${column}', '${strategy}'${options ? `, '${options}'` : ''})`;
  }

  choose(strategy: string, options?: string, column?: string) {
    return this.admin.ok(this.call(strategy, options, column));
  }

  increment(id = 1, amount = 1): string {
    return `UPDATE ${this.name} SET cnt = cnt + ${amount} WHERE id = ${id}`;
  }

  select(id = 1): string {
    return `SELECT cnt FROM ${this.name} WHERE id = ${id}`;
  }

  /** As alice, one after another. */
  async add(times: number, sql = this.increment()): Promise<void> {
    await this.alice.ok(...Array(times).fill(sql));
  }

  /** What the row itself holds. */
  async stored(id = 1): Promise<number> {
    return Number(await this.direct.value(this.select(id)));
  }

  /** What a point read through the gateway gives. */
  async read(id = 1): Promise<number> {
    return Number(await this.alice.value(this.select(id)));
  }

  /** Its rows of a system table. */
  async shown(columns: string, table = 'counters'): Promise<(readonly (string | null)[])[]> {
    const sql = `SELECT ${columns} FROM sluice.${table} WHERE table_name = '${this.name}' ORDER BY 1`;
    return (await this.admin.ok(sql)).rows;
  }

  /** Waits until this many statements wait for a write-back. */
  waiting(count: number): Promise<void> {
    const sql = "SELECT count(*) FROM hg_stat_activity WHERE running_info LIKE '%waiting for write-back%'";
    return eventually(() => this.admin.value(sql), String(count));
  }

  /** Waits until it answers another increment early. */
  async answersEarly(): Promise<void> {
    const count = async (): Promise<number> => Number((await this.shown('early_increments'))[0]?.[0]);
    const before = await count();
    await eventually(async () => (await count()) > before, true);
  }

  alerts(): Promise<unknown[]> {
    return this.admin.ok('SELECT kind FROM sluice.alerts ORDER BY 1').then(({ column }) => column);
  }
}

/**
 * Defines the same tests for PostgreSQL and for MariaDB. The run on MySQL 8 leaves PostgreSQL out.
 * `durable`: the server and Redis have the settings under which their makers promise that a crash loses no write.
 */
export function onEachServer(define: (rig: Rig) => void, { durable = false } = {}): void {
  describe.each<Engine>(IS_MARIADB ? ['postgres', 'mysql'] : ['mysql'])('%s', (engine) => {
    const rig = new Rig(engine);
    beforeAll(async () => {
      [rig.server, rig.redis] = await Promise.all([rig.startServer({ durable }), startRedis({ appendOnly: durable })]);
      rig.gateway = await startGateway({ backend: rig.server, set: { 'counters.redis-url': rig.redis.url() } });
    });
    afterEach(() => rig.gateway.assertSound());
    afterAll(() => Promise.all([rig.gateway?.stop(), rig.server?.stop(), rig.redis?.stop()]));
    define(rig);
  });
}

export async function expectRefusal(client: WireClient, sql: string, words: string): Promise<void> {
  expect((await client.query(sql)).errorText, sql).toContain(words);
}
