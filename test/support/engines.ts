import { afterAll, afterEach, beforeAll, describe, test } from 'vitest';
import { type Gateway, type GatewayOptions, startGateway } from './gateway.js';
import { type Postgres, startPostgres } from './postgres.js';
import { scratchFile } from './scratch.js';
import { ALICE } from './stage.js';
import { eventually } from './wait.js';
import { type Startup, WireClient } from './wire-client.js';

export type EngineName = 'postgres' | 'duckdb';

const SCHEMA = `DROP TABLE IF EXISTS items; DROP TABLE IF EXISTS notes;
  CREATE TABLE items (id int PRIMARY KEY, name text); INSERT INTO items VALUES (1, 'one'), (2, 'two');
  CREATE TABLE notes (n int CHECK (n >= 0))`;

/** What a test of the queues is given. It starts with fresh tables and no queue but the default one. */
export interface Desk {
  readonly gateway: Gateway;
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

async function runStory(gateway: Gateway, story: (desk: Desk) => Promise<void>): Promise<void> {
  const opened: WireClient[] = [];
  async function connect(startup: Startup = {}): Promise<WireClient> {
    const client = await WireClient.connect(gateway, { ...ALICE, ...startup });
    opened.push(client);
    return client;
  }
  const [admin, a, b] = [await connect({ ...gateway.login }), await connect(), await connect()];
  try {
    await a.ok(SCHEMA);
    await story({
      gateway,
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
    await dropQueues(gateway);
  }
}

async function dropQueues(gateway: Gateway): Promise<void> {
  const made = "SELECT query_queue_name AS name FROM sluice.queues WHERE query_queue_name <> 'default_queue'";
  for (const { name } of await gateway.query(made)) await gateway.query('CALL hg_drop_query_queue($1)', [name]);
  await eventually(() => gateway.query("SELECT pid FROM hg_stat_activity WHERE usename = 'alice'"), []);
}

/** Defines the same tests for a gateway in front of PostgreSQL and for one that serves its embedded DuckDB. */
export function onEachEngine(
  define: (test: DeskTest, engine: EngineName) => void,
  set: GatewayOptions['set'] = {},
): void {
  describe.each<EngineName>(['postgres', 'duckdb'])('%s', (engine) => {
    let server: Postgres | undefined;
    let gateway: Gateway;
    beforeAll(async () => {
      if (engine === 'postgres') {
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
    define((title, story) => test(title, () => runStory(gateway, story)), engine);
  });
}
