import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import type { Endpoint } from './endpoint.js';
import { type Gateway, type GatewayOptions, startGateway } from './gateway.js';
import { type Postgres, type PostgresOptions, startPostgres } from './postgres.js';
import { ALICE, BOB, perform, type Stage } from './stage.js';

export const POOL_SIZE = 'warehouse.init_warehouse.pool-size';

const SCHEMA = `
  GRANT ALL ON SCHEMA public TO PUBLIC;
  SET ROLE alice;
  CREATE TABLE items (id int PRIMARY KEY, name text NOT NULL, stock int NOT NULL DEFAULT 10 CHECK (stock >= 0));
  INSERT INTO items SELECT n, 'item ' || n FROM generate_series(1, 5) n;
  CREATE TABLE notes (n int);
  GRANT ALL ON items, notes TO bob;`;

export interface StackOptions extends Omit<GatewayOptions, 'backend'> {
  readonly postgres?: PostgresOptions;
  /** Run as alice in the database that each story's is copied from. */
  readonly schema?: string;
}

type Story = (stage: Stage) => Promise<void>;
type OwnStory = (stage: Stage, gateway: Gateway) => Promise<void>;

export interface Stack {
  readonly server: Postgres;
  readonly gateway: Gateway;
  /** A test that runs the story directly and then through the gateway. Both must pass, with equal transcripts. */
  sameAsDirect(title: string, story: Story): void;
  /** A test of what only the gateway does. */
  throughGateway(title: string, story: Story): void;
  /** A test with a gateway of its own on the same server. Its whole pool is the story's. */
  withOwnGateway(title: string, options: GatewayOptions | (() => GatewayOptions), story: OwnStory): void;
}

/**
 * One server and one gateway for the tests of a file. The pool has two connections. Unless `set` names another size,
 * one of them is kept busy, so that whatever a client leaves on the other meets the next client.
 */
export function useStack({ postgres, schema = '', ...options }: StackOptions = {}): Stack {
  let server: Postgres;
  let gateway: Gateway;
  let stories = 0;
  let copyStrategy = '';

  beforeAll(async () => {
    server = await startPostgres(postgres);
    for (const { user, password } of [ALICE, BOB]) await server.query(`CREATE USER ${user} PASSWORD '${password}'`);
    await server.query('CREATE ROLE clerk ROLE alice');
    await server.query('CREATE DATABASE fixture OWNER alice');
    await server.query(SCHEMA + schema, undefined, { database: 'fixture' });
    // Since version 15 a database is copied through the log by default, which takes twice as long.
    const [version] = await server.query('SHOW server_version_num');
    if (Number(version?.server_version_num) >= 150_000) copyStrategy = 'STRATEGY file_copy';
    gateway = await startGateway({ ...options, backend: server, set: { [POOL_SIZE]: 2, ...options.set } });
  });
  afterEach(() => gateway.assertSound());
  afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));

  async function onFreshDatabase(endpoint: Endpoint, story: Story): Promise<string> {
    const database = `story_${String(++stories).padStart(3, '0')}`;
    const narrowPool = endpoint === gateway && options.set?.[POOL_SIZE] === undefined;
    await server.query(`CREATE DATABASE ${database} TEMPLATE fixture OWNER alice ${copyStrategy}`);
    try {
      return await perform(story, { server, endpoint, database, narrowPool });
    } finally {
      // A story that failed with the server down must show its own error, not this one.
      await server.query(`DROP DATABASE ${database} WITH (FORCE)`).catch(() => {});
    }
  }

  return {
    get server() {
      return server;
    },
    get gateway() {
      return gateway;
    },
    sameAsDirect: (title, story) =>
      test(title, async () => {
        const direct = await onFreshDatabase(server, story);
        expect(await onFreshDatabase(gateway, story)).toBe(direct);
      }),
    throughGateway: (title, story) => test(title, async () => void (await onFreshDatabase(gateway, story))),
    withOwnGateway: (title, options, story) =>
      test(title, async () => {
        const own = await startGateway({ backend: server, ...(typeof options === 'function' ? options() : options) });
        onTestFinished(() => own.stop());
        await onFreshDatabase(own, (stage) => story(stage, own));
      }),
  };
}
