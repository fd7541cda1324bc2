import { afterAll, afterEach, beforeAll, describe, test } from 'vitest';
import type { Endpoint } from './endpoint.js';
import { type Gateway, type GatewayOptions, startGateway } from './gateway.js';
import type { MysqlEndpoint } from './mysql-endpoint.js';
import { IS_MARIADB, type Mysql, startMysql } from './mysql-server.js';
import { MysqlTalker } from './mysql-talker.js';
import { type Postgres, startPostgres } from './postgres.js';
import { scratchFile } from './scratch.js';
import { ALICE } from './stage.js';
import { eventually } from './wait.js';
import { type Startup, WireClient } from './wire-client.js';

export type EngineName = 'postgres' | 'duckdb' | 'mysql';

/** The code with which each protocol reports a cause. */
export function codesOf(engine: EngineName) {
  return engine === 'mysql'
    ? { full: '1226', timedOut: '3024', big: '3024', cancelled: '1317', suspended: '1290' }
    : { full: '53000', timedOut: '57014', big: '57014', cancelled: '57014', suspended: '55000' };
}

const SCHEMA = `DROP TABLE IF EXISTS items; DROP TABLE IF EXISTS notes;
  CREATE TABLE items (id int PRIMARY KEY, name text); INSERT INTO items VALUES (1, 'one'), (2, 'two');
  CREATE TABLE notes (n int CHECK (n >= 0))`;

/** What a test of the queues is given. It starts with fresh tables and no queue but the default one. */
export interface Desk {
  readonly gateway: Gateway;
  /** The gateway's port for the engine's protocol. */
  readonly front: Endpoint | MysqlEndpoint;
  /** On MySQL the clients are `MysqlTalker`s. */
  readonly admin: WireClient;
  readonly a: WireClient;
  readonly b: WireClient;
  /** Connects as alice, who is no admin, unless told otherwise. */
  connect(startup?: Startup): Promise<WireClient>;
  /** Makes the queue `q`, whose classifier `c` has these conditions. By default it takes all of alice's statements. */
  queue(concurrency: number, size: number, conditions?: Readonly<Record<string, string>>): Promise<void>;
  /** A client whose open transaction holds a slot. */
  occupy(): Promise<WireClient>;
}

type DeskTest = (title: string, story: (desk: Desk) => Promise<void>) => void;

async function runStory(gateway: Gateway, engine: EngineName, story: (desk: Desk) => Promise<void>): Promise<void> {
  const [front, Client] = engine === 'mysql' ? [gateway.mysql, MysqlTalker] : [gateway, WireClient];
  const opened: WireClient[] = [];
  async function connect(startup: Startup = {}): Promise<WireClient> {
    const client = await Client.connect(front, { ...ALICE, ...startup });
    opened.push(client);
    return client;
  }
  const [admin, a, b] = [await connect({ ...gateway.login }), await connect(), await connect()];
  try {
    await a.ok(SCHEMA);
    await story({
      gateway,
      front,
      admin,
      a,
      b,
      connect,
      async queue(concurrency, size, conditions = { user_name: 'alice' }) {
        await admin.ok(
          `CALL hg_create_query_queue('q', ${concurrency}, ${size})`,
          "CALL hg_create_classifier('q', 'c')",
        );
        for (const [condition, value] of Object.entries(conditions)) {
          await admin.ok(`CALL hg_set_classifier_rule_condition_value('q', 'c', '${condition}', '${value}')`);
        }
      },
      async occupy() {
        const client = await connect();
        await client.ok('BEGIN', 'SELECT count(*) FROM items');
        return client;
      },
    });
  } finally {
    for (const client of opened) client.vanish();
    await dropQueues(front);
  }
}

async function dropQueues(gateway: Desk['front']): Promise<void> {
  const made = "SELECT query_queue_name AS name FROM sluice.queues WHERE query_queue_name <> 'default_queue'";
  for (const { name } of await gateway.query(made)) await gateway.query(`CALL hg_drop_query_queue('${name}')`);
  await eventually(() => gateway.query("SELECT pid FROM hg_stat_activity WHERE usename = 'alice'"), []);
}

type Define = (test: DeskTest, engine: EngineName) => void;

/** Defines the same tests for a gateway in front of PostgreSQL and for one that serves its embedded DuckDB. */
export function onEachEngine(define: Define, set: GatewayOptions['set'] = {}): void {
  onEngines(['postgres', 'duckdb'], define, set);
}

/** The same, and over the MySQL protocol. The run on MySQL 8 leaves out what the usual run has covered. */
export function onEachProtocol(define: Define, set: GatewayOptions['set'] = {}): void {
  onEngines(IS_MARIADB ? ['postgres', 'duckdb', 'mysql'] : ['mysql'], define, set);
}

export function onEngines(engines: EngineName[], define: Define, set: GatewayOptions['set'] = {}): void {
  describe.each(engines)('%s', (engine) => {
    let server: Postgres | Mysql | undefined;
    let gateway: Gateway;
    beforeAll(async () => {
      if (engine === 'mysql') {
        server = await startMysql();
        await server.query(`CREATE USER alice IDENTIFIED BY '${ALICE.password}'; GRANT ALL ON app.* TO alice`);
        gateway = await startGateway({ backend: server, set });
      } else if (engine === 'postgres') {
        server = await startPostgres();
        await server.query(`CREATE USER alice PASSWORD '${ALICE.password}'; GRANT ALL ON SCHEMA public TO alice`);
        gateway = await startGateway({ backend: server, set });
      } else {
        const users = scratchFile('userlist.txt', `"alice" "${ALICE.password}"\n`);
        gateway = await startGateway({ set: { ...set, 'auth.users-file': users } });
      }
    });
    afterEach(() => gateway.assertSound());
    afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));
    define((title, story) => test(title, () => runStory(gateway, engine, story)), engine);
  });
}
