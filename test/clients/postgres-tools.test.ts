import { join } from 'node:path';
import { expect } from 'vitest';
import { runProgram } from '../support/run-program.js';
import { POOL_SIZE, useStack } from '../support/stack.js';
import { ALICE, type Stage } from '../support/stage.js';

const stack = useStack({
  set: { [POOL_SIZE]: 3 },
  schema: `CREATE TYPE mood AS ENUM ('calm', 'busy');
    CREATE TABLE orders (id serial PRIMARY KEY, item int REFERENCES items, mood mood, note text, scan bytea);
    INSERT INTO orders (item, mood, note, scan) VALUES (1, 'calm', E'tab\\tand é', '\\x00ff'), (2, NULL, NULL, NULL);
    CREATE VIEW busy AS SELECT id FROM orders WHERE mood = 'busy';
    CREATE FUNCTION twice(n int) RETURNS int LANGUAGE sql AS 'SELECT 2 * n';
    SELECT lo_from_bytea(4242, 'a large object');`,
});
const { sameAsDirect, throughGateway } = stack;

const urlOf = ({ endpoint, database }: Stage): string => endpoint.url({ ...ALICE, database });
const tool = (name: string, args: string[], input?: string) => runProgram(stack.server.bin(name), args, input);
const psql = (url: string, script: string) => tool('psql', ['-X', '-v', 'ON_ERROR_STOP=1', url], script);
/** Newer releases put a random key in each dump. */
const dump = async (url: string) => (await tool('pg_dump', [url])).replace(/^\\(un)?restrict .*$/gm, '');

const SCRIPT = String.raw`
\dt
\d+ orders
\df
\copy notes from stdin
1
2
\.
\set ON_ERROR_ROLLBACK on
BEGIN;
UPDATE items SET stock = stock - 1 WHERE id = 1;
COMMIT;
SELECT stock FROM items WHERE id = 1 \gdesc
\set FETCH_COUNT 2
SELECT sum(n) AS total FROM notes \gset
SELECT id, :total AS total FROM items ORDER BY id;
\encoding LATIN1
\encoding
\copy notes to stdout
`;

sameAsDirect('psql describes, copies and pages as it does directly', async (stage) => {
  const output = await psql(urlOf(stage), SCRIPT);
  expect(output).toMatch(/orders_item_fkey.*COPY 2.* 5 \| +3.*LATIN1/s);
  stage.a.transcript.push(output);
});

throughGateway(
  'pgbench initialises, and keeps its books in each mode with more clients than the pool',
  async (stage) => {
    const url = urlOf(stage);
    await tool('pgbench', ['-i', '-q', url]);
    for (const mode of ['simple', 'extended', 'prepared']) {
      for (const script of ['tpcb-like', 'select-only']) {
        const report = await tool('pgbench', ['-n', '-M', mode, '-b', script, '-c', '10', '-j', '10', '-t', '30', url]);
        expect(report).toContain('actually processed: 300/300');
      }
    }
    const [entries, total, ...balances] = (
      await stage.direct.ok(`SELECT count(*) FROM pgbench_history; SELECT sum(delta) FROM pgbench_history;
      SELECT sum(abalance) FROM pgbench_accounts; SELECT sum(tbalance) FROM pgbench_tellers;
      SELECT sum(bbalance) FROM pgbench_branches`)
    ).column;
    expect([entries, balances]).toEqual(['900', [total, total, total]]);
  },
);

// pgbench prepares synchronously, so a Parse that waited for the pool would stop the clients that could free it.
throughGateway('pgbench in prepared mode runs more clients than the pool on one thread', async (stage) => {
  await tool('pgbench', ['-i', '-q', urlOf(stage)]);
  const report = await tool('pgbench', ['-n', '-M', 'prepared', '-c', '10', '-t', '20', urlOf(stage)]);
  expect(report).toContain('actually processed: 200/200');
});

throughGateway('pg_dump and restore give what a direct dump gives', async (stage) => {
  const { database, endpoint, direct, a } = stage;
  const original = await dump(stack.server.url({ database }));
  expect(original).toContain('tab\\tand é');
  expect(await dump(urlOf(stage))).toBe(original);
  expect(await a.value('SHOW search_path')).toBe('"$user", public');

  const archive = join(stack.server.dir, 'archive');
  await tool('pg_dump', ['-Fd', '-j', '2', '-f', archive, urlOf(stage)]);
  const restores = {
    by_psql: (url: string) => psql(url, original),
    by_pg_restore: (url: string) => tool('pg_restore', ['--exit-on-error', '-j', '2', '-d', url, archive]),
  };
  for (const [copy, restore] of Object.entries(restores)) {
    await direct.ok(`CREATE DATABASE ${copy} OWNER alice`);
    await restore(endpoint.url({ ...ALICE, database: copy }));
    expect(await dump(stack.server.url({ database: copy }))).toBe(original);
  }
});
