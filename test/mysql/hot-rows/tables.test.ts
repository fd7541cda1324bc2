import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { PING } from '../../support/mysql/commands.js';
import { POOL_SIZE, useStack } from '../../support/mysql/stack.js';
import type { Stage } from '../../support/mysql/stage.js';
import { IS_MARIADB } from '../../support/mysql-server.js';
import { BUMP, COUNTERS, connectAll, hotRows, merge, race, times } from './support.js';

const stack = useStack({ schema: COUNTERS, set: { [POOL_SIZE]: 8 } });
const { throughGateway } = stack;

const TRIGGER = 'CREATE TRIGGER noted AFTER UPDATE ON c FOR EACH ROW INSERT INTO notes (n) VALUES (NEW.n)';

/** Makes a table of each definition, with one row, and gives its name. */
async function* tablesOf({ direct }: Stage, definitions: readonly string[]): AsyncGenerator<[string, string]> {
  for (const [index, definition] of definitions.entries()) {
    const table = `t${index}`;
    const [columns, ...more] = definition.replaceAll('$', table).split(';');
    await direct.ok(
      `CREATE TABLE ${table} (id int PRIMARY KEY, ${columns}`,
      `INSERT INTO ${table} (id, n) VALUES (1, 1)`,
    );
    await direct.ok(...more);
    yield [table, definition];
  }
}

throughGateway('whatever can tell one step from several rules out summing, and the reason is shown', async (stage) => {
  const reasons: Record<string, RegExp> = {
    'n int); CREATE TRIGGER $ BEFORE UPDATE ON $ FOR EACH ROW SET NEW.n = NEW.n': /has a trigger/,
    'n int) ENGINE = MyISAM': /myisam, is not transactional/,
    'n double)': /floating-point/,
    'n int UNIQUE)': /constraint n /,
    'n int CHECK (n <> 3))': /constraint/,
    'n int, CONSTRAINT gap CHECK (n >= 0 AND (n < 3 OR n > 3)))': /constraint gap /,
    'n int, CONSTRAINT odd CHECK (n % 7 < 5))': /constraint odd /,
    'n int, CONSTRAINT item FOREIGN KEY (n) REFERENCES items (id))': /constraint item /,
    'n int, g int AS (n DIV 2) STORED, UNIQUE KEY half (g))': /constraint half /,
    'n int, KEY wanted (n)); CREATE TABLE child (n int, FOREIGN KEY (n) REFERENCES $ (n))': /constraint wanted /,
    ...(IS_MARIADB
      ? { 'n int) WITH SYSTEM VERSIONING': /system-versioned/ }
      : { 'n int, UNIQUE KEY sum ((n + 1)))': /constraint sum / }),
  };
  if (!IS_MARIADB) await stage.direct.ask('SET restrict_fk_on_non_standard_key = OFF');
  for await (const [table, definition] of tablesOf(stage, Object.keys(reasons))) {
    await stage.a.ok(`UPDATE ${table} SET n = n + 1 WHERE id = 1`);
    const [reason] = await hotRows(stack, stage, table, 'not_merged_because');
    expect(reason, definition).toMatch(reasons[definition] as RegExp);
  }
  await stage.direct.ok('CREATE VIEW v AS SELECT * FROM c');
  await stage.a.ok('UPDATE v SET n = n + 1 WHERE id = 1');
  expect(await hotRows(stack, stage, 'v', 'not_merged_because')).toEqual(['the table is a view']);
});

throughGateway('bounds, indexes and what concerns other columns or events leave merging on', async (stage) => {
  const clients = await connectAll(stage, 3);
  const definitions = [
    'n int CHECK (n >= 0), m int CHECK (m <> 3), KEY (n))',
    'n int, most int DEFAULT 9, CHECK (n BETWEEN -5 AND 100 AND n <= most))',
    'n int, g int AS (n * 2), at timestamp DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP)',
    'n int); CREATE TRIGGER $ BEFORE DELETE ON $ FOR EACH ROW DELETE FROM notes',
    'n int) PARTITION BY HASH (id) PARTITIONS 2',
  ];
  for await (const [table] of tablesOf(stage, definitions)) {
    const bumps = times(3, () => `UPDATE ${table} SET n = n + 1 WHERE id = 1`);
    await merge(stage, clients, table, bumps);
    expect(await stage.direct.value(`SELECT n FROM ${table}`)).toBe('4');
  }
});

throughGateway('a CHECK refuses only the decrements that break it, and signs are not mixed', async (stage) => {
  const clients = await connectAll(stage, 5);
  await stage.direct.ok('ALTER TABLE c ADD CHECK (n >= 0)', 'UPDATE c SET n = 2');
  const sent = ['- 1', '- 1', '- 1', '- 1', '+ 5'].map((step) => `UPDATE c SET n = n ${step} WHERE id = 1`);
  const { replies } = await race(stage, clients, 'c', sent);
  expect(replies.map(({ error }) => error !== undefined)).toEqual([false, false, true, true, false]);
  expect(await stage.direct.value('SELECT n FROM c WHERE id = 1')).toBe('5');
});

throughGateway('a text key that is compared with a number may hit several rows, and is not merged', async (stage) => {
  const clients = await connectAll(stage, 3);
  await stage.direct.ok(
    'CREATE TABLE k (name varchar(9) PRIMARY KEY, n int)',
    "INSERT INTO k VALUES ('1', 0), ('01', 0)",
  );
  const add = 'UPDATE k SET n = n + 1 WHERE name = ';
  for (const sent of [`${add}1`, [`${add}?`, [1]] as const]) {
    const { replies, writes } = await race(stage, clients, 'k', [sent, sent, sent]);
    expect([writes, ...replies.map(({ end }) => end.affected)]).toEqual([3, '2', '2', '2']);
  }
});

throughGateway(
  'a trigger made behind the gateway stops merging within three seconds, even when idle',
  async (stage) => {
    const clients = await connectAll(stage, 4);
    const bumps = times(4, () => BUMP);
    await merge(stage, clients, 'c', bumps);
    await stage.direct.ok(TRIGGER);
    await sleep(3000);
    const release = await stage.hold('SELECT * FROM c FOR UPDATE');
    // All arrive under the old plan, before the first of them can have had it renewed.
    for (const client of clients) client.send(BUMP);
    await stage.b.ok(PING);
    await release();
    for (const client of clients) expect((await client.read()).end.affected).toBe('1');
    expect((await stage.direct.ok('SELECT n FROM notes ORDER BY id')).column).toEqual(['5', '6', '7', '8']);
  },
);

throughGateway('nothing is merged when the catalog account is not shown triggers', async (stage) => {
  const { direct } = stage;
  const account = stack.server.login.user;
  const clients = await connectAll(stage, 3);
  // A session keeps the global privileges that it began with, so this one can give it back.
  await direct.ok(`REVOKE TRIGGER ON *.* FROM ${account}`);
  try {
    expect((await race(stage, clients, 'c', [BUMP, BUMP, BUMP])).writes).toBe(3);
  } finally {
    await direct.ok(`GRANT TRIGGER ON *.* TO ${account}`);
  }
  expect(await hotRows(stack, stage, 'c', 'not_merged_because')).toEqual([expect.stringMatching(/TRIGGER privilege/)]);
});
