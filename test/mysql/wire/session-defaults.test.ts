import { expect, onTestFinished } from 'vitest';
import type { MysqlClient } from '../../support/mysql/client.js';
import * as wire from '../../support/mysql/commands.js';
import { ALICE, POOL_SIZE, useStack } from '../../support/mysql/stack.js';
import type { Stage } from '../../support/mysql/stage.js';

// With one connection for the story, what a client leaves there meets the next.
const stack = useStack({ set: { [POOL_SIZE]: 1 } });
const { sameAsDirect, throughGateway } = stack;

const READ = 'SELECT stock FROM items WHERE id = 1';
const WRITE = 'UPDATE items SET stock = stock + 1 WHERE id = 1';
const TRIGGER = "CREATE TRIGGER t AFTER UPDATE ON items FOR EACH ROW SET @left = 1, time_zone = '+09:00'";

/** For the sessions that begin during `steps`. */
async function withGlobal(assignment: string, steps: () => Promise<void>): Promise<void> {
  const [name] = assignment.split(' ');
  await stack.server.query(`SET GLOBAL ${assignment}`);
  await steps().finally(() => stack.server.query(`SET GLOBAL ${name} = ${name === 'autocommit' ? 1 : "''"}`));
}

/** Without transcripts: directly, MySQL's status flags are wrong until autocommit has been switched. */
function onBothSides(title: string, story: (stage: Stage) => Promise<void>): void {
  sameAsDirect(title, async (stage) => {
    const clients: MysqlClient[] = [];
    const connect: Stage['connect'] = async (startup) => {
      const client = await stage.connect(startup);
      clients.push(client);
      return client;
    };
    await story({ ...stage, connect });
    for (const { transcript } of clients) transcript.length = 0;
  });
}

/** A user of the story's own, so that no earlier login or connection stands in for the server's present defaults. */
async function newUser({ direct, database }: Stage): Promise<{ user: string; password: string }> {
  const { password } = ALICE;
  await direct.ok(`CREATE USER ${database} IDENTIFIED BY '${password}'`, `GRANT ALL ON ${database}.* TO ${database}`);
  return { user: database, password };
}

for (const assignment of ["init_connect = 'SET autocommit=0'", 'autocommit = 0']) {
  onBothSides(`with ${assignment}, a write waits for its COMMIT and a read starts a snapshot`, (stage) =>
    withGlobal(assignment, async () => {
      const { direct, connect } = stage;
      const a = await connect(await newUser(stage));
      await a.ok(WRITE, 'ROLLBACK', WRITE);
      expect(await direct.value(READ)).toBe('10');
      await a.ok('COMMIT', READ, 'COMMIT', READ);
      await direct.ok(WRITE);
      expect(await a.value(READ)).toBe('11');
      await a.ok('SET autocommit = 1', WRITE);
      expect([await a.value(READ), await direct.value(READ)]).toEqual(['13', '13']);
    }),
  );

  onBothSides(`with ${assignment}, a trigger's leftovers go and autocommit stays off`, (stage) =>
    withGlobal(assignment, async () => {
      const { direct, connect } = stage;
      await direct.ok(TRIGGER);
      const login = await newUser(stage);
      const [a, b] = [await connect(login), await connect(login)];
      await a.ok(WRITE, 'COMMIT');
      expect(await b.rows('SELECT @left, @@time_zone, @@autocommit + 0')).toEqual([[null, '+00:00', '0']]);
      for (const stock of [11, 12, 13]) {
        expect(await b.value(READ)).toBe(`${stock}`);
        await direct.ok(WRITE);
        expect(await b.value(READ)).toBe(`${stock}`);
        await b.ok('COMMIT');
      }
    }),
  );

  onBothSides(`with ${assignment}, a new session on the same connection has the server's own autocommit`, (stage) =>
    withGlobal(assignment, async () => {
      const { direct, connect } = stage;
      const login = await newUser(stage);
      const a = await connect(login);
      const isOn = assignment.startsWith('init_connect');
      await a.ok(wire.RESET_CONNECTION, WRITE);
      expect(await direct.value(READ)).toBe(isOn ? '11' : '10');
      await a.changeUser(login);
      await a.ok(WRITE);
      expect(await direct.value(READ)).toBe(isOn ? '12' : '10');
    }),
  );

  onBothSides(`a client that came before ${assignment} still has its writes committed`, async (stage) => {
    const { direct, connect } = stage;
    const a = await connect(await newUser(stage));
    await withGlobal(assignment, async () => {
      await a.ok(WRITE);
      expect(await direct.value(READ)).toBe('11');
    });
  });
}

sameAsDirect("a trigger's setting is not taken for the server's default", async ({ a, b, direct }) => {
  await direct.ok(TRIGGER);
  await a.ok(WRITE, "SET time_zone = '+01:00'");
  for (let round = 0; round < 2; round++) {
    expect(await b.rows('SELECT @left, @@time_zone')).toEqual([[null, '+00:00']]);
    expect(await a.value('SELECT @@time_zone')).toBe('+01:00');
  }
});

sameAsDirect("a trigger's character set reaches no other client", async ({ a, b, direct }) => {
  await direct.ok('CREATE TRIGGER t AFTER UPDATE ON items FOR EACH ROW SET character_set_results = latin1');
  await a.ok(WRITE);
  expect(await b.value('SELECT @@character_set_results')).toBe('utf8mb4');
});

/** Until the end of the test. */
async function refuseCostsAbove(cost: number): Promise<void> {
  const { mysql } = stack.gateway;
  const property = "'default_queue', 'big_query_cost_threshold'";
  await mysql.query(`CALL hg_set_query_queue_property(${property}, '${cost}')`);
  onTestFinished(async () => void (await mysql.query(`CALL hg_remove_query_queue_property(${property})`)));
}

throughGateway('the estimate of a refused statement leaves no transaction in the pool', async ({ a, b, direct }) => {
  const join = 'SELECT count(*) FROM items i, items j, items k, items l, items m WHERE i.id = 1';
  await a.ok('SET autocommit = 0');
  await b.ok('SET autocommit = 0');
  await refuseCostsAbove(20);
  expect(await a.code(join)).toBe(3024);
  await direct.ok(WRITE);
  expect(await b.value(READ)).toBe('11');
  await b.ok('COMMIT');
  expect(await a.code(join)).toBe(3024);
  await direct.ok('SET lock_wait_timeout = 5', 'DROP TABLE items');
});

sameAsDirect('an estimate does not use up SET TRANSACTION', async ({ a, direct, isDirect }) => {
  if (!isDirect) await refuseCostsAbove(1e6);
  await direct.ok('BEGIN', WRITE);
  await a.ok('SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED');
  expect(await a.value('SELECT max(stock) FROM items')).toBe('11');
});
