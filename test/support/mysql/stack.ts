import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { type Gateway, type GatewayOptions, startGateway } from '../gateway.js';
import type { MysqlEndpoint } from '../mysql-endpoint.js';
import { type Mysql, type MysqlOptions, startMysql } from '../mysql-server.js';
import { POOL_SIZE } from '../stack.js';
import { ALICE, BOB } from '../stage.js';
import { CAN } from './bytes.js';
import { type Startup, USUAL_CAPABILITIES } from './client.js';
import { perform, type Stage } from './stage.js';

export { ALICE, BOB, POOL_SIZE };

export const WITH_EOF_PACKETS: Startup = { capabilities: USUAL_CAPABILITIES & ~CAN.deprecateEof };

const SCHEMA = `
  CREATE TABLE items (id int PRIMARY KEY, name varchar(40) NOT NULL, stock int NOT NULL DEFAULT 10);
  INSERT INTO items (id, name) VALUES (1, 'item 1'), (2, 'item 2'), (3, 'item 3'), (4, 'item 4'), (5, 'item 5');
  CREATE TABLE notes (id int AUTO_INCREMENT PRIMARY KEY, n int);
  CREATE TABLE gate SELECT 1 AS n;`;

export interface StackOptions extends Omit<GatewayOptions, 'backend'> {
  readonly mysql?: MysqlOptions;
  /** Run in each story's database. */
  readonly schema?: string;
}

type Story = (stage: Stage) => Promise<void>;
type OwnStory = (stage: Stage, gateway: Gateway) => Promise<void>;

export interface Stack {
  readonly server: Mysql;
  readonly gateway: Gateway;
  /** A test that runs the story directly and then through the gateway. Both must pass, with equal transcripts. */
  sameAsDirect(title: string, story: Story, startup?: Startup): void;
  /** `sameAsDirect` twice: for clients that take EOF packets, and for those that do not. */
  inBothFramings(title: string, story: Story): void;
  /** A test of what only the gateway does. */
  throughGateway(title: string, story: Story, startup?: Startup): void;
  /** A test with a gateway of its own on the same server. Its whole pool is the story's. */
  withOwnGateway(title: string, options: GatewayOptions | (() => GatewayOptions), story: OwnStory): void;
}

/**
 * One MySQL server and one gateway for the tests of a file. The pool has two connections. Unless `set` names another
 * size, one of them is kept busy, so that whatever a client leaves on the other meets the next client.
 * Alice and bob may do anything in a database whose name starts with `story`.
 */
export function useStack({ mysql, schema = '', ...options }: StackOptions = {}): Stack {
  let server: Mysql;
  let gateway: Gateway;
  let stories = 0;

  beforeAll(async () => {
    server = await startMysql({ ...mysql, settings: { max_connections: 500, ...mysql?.settings } });
    for (const { user, password } of [ALICE, BOB]) {
      await server.query(`CREATE USER ${user} IDENTIFIED BY '${password}'; GRANT ALL ON \`story%\`.* TO ${user}`);
    }
    gateway = await startGateway({ ...options, backend: server, set: { [POOL_SIZE]: 2, ...options.set } });
  });
  afterEach(() => gateway.assertSound());
  afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));

  async function onFreshDatabase(endpoint: MysqlEndpoint, story: Story, startup: Startup = {}): Promise<string> {
    const database = `story_${String(++stories).padStart(3, '0')}`;
    const narrowPool = endpoint === gateway.mysql && options.set?.[POOL_SIZE] === undefined;
    await server.query(`CREATE DATABASE ${database}; USE ${database}; ${SCHEMA} ${schema}`);
    return perform(story, { server, endpoint, database, startup, narrowPool });
  }

  const sameAsDirect: Stack['sameAsDirect'] = (title, story, startup) =>
    test(title, async () => {
      const direct = await onFreshDatabase(server, story, startup);
      expect(await onFreshDatabase(gateway.mysql, story, startup)).toBe(direct);
    });

  return {
    get server() {
      return server;
    },
    get gateway() {
      return gateway;
    },
    sameAsDirect,
    inBothFramings(title, story) {
      sameAsDirect(title, story);
      sameAsDirect(`${title}, with EOF packets`, story, WITH_EOF_PACKETS);
    },
    throughGateway: (title, story, startup) =>
      test(title, async () => void (await onFreshDatabase(gateway.mysql, story, startup))),
    withOwnGateway: (title, options, story) =>
      test(title, async () => {
        const own = await startGateway({ backend: server, ...(typeof options === 'function' ? options() : options) });
        onTestFinished(() => own.stop());
        await onFreshDatabase(own.mysql, (stage) => story(stage, own));
      }),
  };
}
