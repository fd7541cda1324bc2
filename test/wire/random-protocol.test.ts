import fc from 'fast-check';
import { beforeAll, describe, expect } from 'vitest';
import * as wire from '../support/messages.js';
import { RERUN, THRESHOLD } from '../support/policies.js';
import { POOL_SIZE, useStack } from '../support/stack.js';
import type { Stage } from '../support/stage.js';
import type { WireClient } from '../support/wire-client.js';

const CLIENTS = 4;
const SEEDS = Number(process.env.SLUICE_TEST_SEEDS ?? 3);
const TURNS = 250;

// Each client has a table to itself, found through its search path, so that the order among clients does not matter.
const stack = useStack({
  set: { [POOL_SIZE]: 2 },
  schema: Array.from(
    { length: CLIENTS },
    (_, index) => `CREATE SCHEMA s${index}; CREATE TABLE s${index}.own (id int PRIMARY KEY, n int CHECK (n < 5));
      INSERT INTO s${index}.own VALUES (1, ${index}); GRANT USAGE ON SCHEMA s${index} TO clerk;`,
  ).join(''),
});

const small = fc.integer({ min: 1, max: 4 });
const withNumber = (...texts: string[]) =>
  fc.tuple(fc.constantFrom(...texts), small).map(([text, n]) => text.replaceAll('#', `${n}`));

const work = withNumber(
  'SELECT n FROM own WHERE id = #',
  'SELECT name FROM items WHERE id = #',
  'SELECT * FROM own ORDER BY id',
  'INSERT INTO own VALUES (#, 0)',
  'UPDATE own SET n = n + 1 WHERE id = # RETURNING n',
  'DELETE FROM own WHERE id = #',
  'SELECT 12 / (# - 1)',
  'SELECT generate_series(1, #)',
  `SELECT current_user, current_setting('work_mem'), current_setting('TimeZone'), current_setting('application_name'),
    coalesce(current_setting('app.n', true), ''), current_setting('transaction_read_only')`,
  '',
);
const control = withNumber(
  ...['BEGIN', 'BEGIN READ ONLY', 'COMMIT', 'ROLLBACK', 'SAVEPOINT s', 'ROLLBACK TO s'],
  ...["SET work_mem = '#MB'", "SET LOCAL work_mem = '#0MB'", "SET TimeZone = 'Etc/GMT+#'", "SET app.n = '#'"],
  ...["SELECT set_config('application_name', 'name #', false)", 'SET ROLE clerk', 'RESET ROLE'],
  ...['RESET work_mem', 'RESET ALL', 'DISCARD ALL', 'DEALLOCATE ALL', 'SELEC'],
);
const sql = fc.oneof({ arbitrary: work, weight: 3 }, { arbitrary: control, weight: 2 });
const name = fc.constantFrom('', 'p', 'q');
const prepared = fc.constantFrom(
  'SELECT name FROM items WHERE id = $1',
  'SELECT n FROM own WHERE id = $1',
  'SELECT $1::int',
);

const step = fc.oneof(
  { arbitrary: sql.map((text) => wire.unnamed(text)), weight: 5 },
  fc.tuple(name, prepared).map(([statement, text]) => wire.parse(statement, text)),
  { arbitrary: fc.tuple(name, small).map(([statement, n]) => wire.run(statement, [`${n}`])), weight: 2 },
  fc.tuple(work, small).map(([text, n]) => Buffer.concat([wire.parse('', text), wire.bind(), wire.execute('', n)])),
  fc.oneof(name.map(wire.closeStatement), name.map(wire.describeStatement), fc.constant(wire.FLUSH)),
);
/** Messages that one ReadyForQuery answers. */
const request = fc.oneof(
  sql.map((text) => wire.query(text)),
  fc.array(sql, { minLength: 2, maxLength: 3 }).map((texts) => wire.query(texts.join(';'))),
  fc.array(step, { maxLength: 3 }).map((steps) => Buffer.concat([...steps, wire.SYNC])),
);
/** Requests sent in one write. */
const turn = fc.array(request, { minLength: 1, maxLength: 3 });

async function play(client: WireClient, seed: number, turns: number): Promise<void> {
  for (const requests of fc.sample(turn, { seed, numRuns: turns, unbiased: true })) {
    client.send(...requests);
    if ((await client.ready(requests.length)).status.endsWith('E')) await client.ok('ROLLBACK');
  }
  await client.ok('ROLLBACK', 'DISCARD ALL', 'SELECT * FROM own ORDER BY id');
}

async function converse({ connect }: Stage, seed: number, turns: number): Promise<WireClient[]> {
  const clients = [];
  while (clients.length < CLIENTS) clients.push(await connect({ search_path: `s${clients.length},public` }));
  await Promise.all(clients.map((client, index) => play(client, seed * CLIENTS + index, turns)));
  for (const { transcript } of clients) {
    expect(transcript.filter((line) => line.startsWith('DataRow')).length).toBeGreaterThan(turns / 4);
  }
  return clients;
}

for (let seed = 1; seed <= SEEDS; seed++) {
  stack.sameAsDirect(`random steps of ${CLIENTS} clients over a pool of two, seed ${seed}`, async (stage) => {
    await converse(stage, seed, TURNS);
  });
}

const NO_POLICY = { [THRESHOLD]: -1, [RERUN]: false, big_query_cost_threshold: -1, computing_resource: 'local' };

describe.each([
  ['a breaker with rerun', { [THRESHOLD]: 600, [RERUN]: true }],
  ['estimates', { big_query_cost_threshold: 1e12, [THRESHOLD]: 600 }],
  ['every statement moved for its cost', { big_query_cost_threshold: 0.001, [RERUN]: true }],
  ['a serverless queue', { computing_resource: 'serverless' }],
])('under %s', (_title, policy) => {
  beforeAll(async () => {
    for (const [key, value] of Object.entries({ ...NO_POLICY, ...policy })) {
      await stack.gateway.query(`CALL hg_set_query_queue_property('default_queue', '${key}', '${value}')`);
    }
  });
  for (let seed = 1; seed <= Math.ceil(SEEDS / 8); seed++) {
    stack.sameAsDirect(`seed ${seed}`, async (stage) => {
      const clients = await converse(stage, seed, TURNS / 2);
      if (!('big_query_cost_threshold' in policy)) return;
      // A write that lacks a privilege in a read-only transaction may fail for either reason: EXPLAIN checks only one.
      for (const { transcript } of clients) {
        for (const [at, line] of transcript.entries()) if (/"C:(25006|42501)"/.test(line)) transcript[at] = 'forbidden';
      }
    });
  }
});
