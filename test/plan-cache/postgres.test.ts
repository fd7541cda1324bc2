import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startGateway } from '../support/gateway.js';
import * as wire from '../support/messages.js';
import { RERUN, THRESHOLD } from '../support/policies.js';
import { scratch } from '../support/scratch.js';
import { useStack } from '../support/stack.js';
import type { Stage } from '../support/stage.js';
import { eventually, PATIENCE_MS } from '../support/wait.js';
import { WireClient } from '../support/wire-client.js';
import { CHANGES, fill, MIXED, template } from './conditions.js';
import { cachedRuns, ENABLED, metric, relayed, warm } from './support.js';

const SEEDS = Number(process.env.SLUICE_TEST_SEEDS ?? 2);
const PREPARED =
  "SELECT statement FROM pg_prepared_statements WHERE statement ~ '(FROM |^TABLE .*)(items|mixed)' ORDER BY 1";

const stack = useStack({ schema: MIXED, set: { [ENABLED]: true, 'query-log.min-duration': '0ms' } });
const { sameAsDirect, throughGateway } = stack;

const warmUp = (stage: Stage, sql: (round: number) => string): Promise<void> =>
  warm(stack.gateway, stage, (client, round) => client.query(sql(round)));
/** A statement is prepared apart for each set of settings. This makes the setting for `a` too. */
async function warmUnder(stage: Stage, setting: string, sql: (round: number) => string): Promise<void> {
  await stage.a.ok(setting);
  await warm(stack.gateway, stage, (client, round) => client.ok('COMMIT', setting, sql(round)));
}
const day = (round: number): string => `'2020-01-0${1 + (round % 9)}'`;

/** Through the gateway, the count must rise during `work`. */
async function rises({ endpoint }: Stage, count: () => Promise<number>, work: () => Promise<unknown>): Promise<void> {
  const before = await count();
  await work();
  if (endpoint === stack.gateway) expect(await count()).toBeGreaterThan(before);
}

async function unrecorded({ transcript }: WireClient, work: () => Promise<void>): Promise<void> {
  const { length } = transcript;
  await work();
  transcript.length = length;
}
const hits = (): Promise<number> => cachedRuns(stack.gateway);
const retries = (): Promise<number> => relayed(stack.gateway, 'retried');

describe('answers', () => {
  for (let seed = 1; seed <= SEEDS; seed++) {
    sameAsDirect(`random statements, with schema changes in between, seed ${seed}`, async (stage) => {
      const { a, direct } = stage;
      const numbers = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 20_000 });
      const choose = (below: number): number => (numbers.pop() as number) % below;
      const bound = (sql: string): Promise<unknown> => {
        const values: string[] = [];
        const asParameter = (value: string): string =>
          /^'[^']*'$|^[\d.]+$/.test(value) ? `$${values.push(value.replaceAll("'", ''))}` : value;
        return a.extended(fill(sql, choose, asParameter), values);
      };
      await rises(stage, hits, async () => {
        for (const sql of fc.sample(template, { seed, numRuns: 12 })) {
          const send = [() => a.query(fill(sql, choose)), () => a.extended(fill(sql, choose)), () => bound(sql)][
            choose(3)
          ];
          for (let round = 0; round < 10; round++) {
            if (choose(4) === 0) await (choose(5) === 0 ? a : direct).query(CHANGES[choose(CHANGES.length)] as string);
            const inTransaction = choose(3) === 0;
            if (inTransaction) await a.ok('BEGIN');
            for (let run = 0; run < 5; run++) await send?.();
            if (inTransaction) await a.ok('COMMIT');
          }
        }
      });
    });
  }

  throughGateway('only the compared values that change are lifted', async (stage) => {
    const sql = (n: number): string =>
      `SELECT i + 1, 'x'::varchar(3) FROM mixed -- ${n}\nWHERE s LIKE 'a%' AND c = 'a1' AND i > -${n} AND t < date ${day(n)} AND d IN (${day(n)}, NULL) GROUP BY i + 1 ORDER BY 1 LIMIT 5;`;
    await warmUp(stage, sql);
    await eventually(async () => {
      await stage.a.ok('BEGIN', sql(3));
      const { column } = await stage.a.ok(PREPARED);
      await stage.a.ok('COMMIT');
      return column[0];
    }, "SELECT i + 1, 'x'::varchar(3) FROM mixed WHERE s LIKE 'a%' AND c = 'a1' AND i > $1 AND t < $2::date AND d IN ( $3 , NULL) GROUP BY i + 1 ORDER BY 1 LIMIT 5");
  });

  sameAsDirect('a changed column or a bad value gives the answer of the text, in a transaction too', async (stage) => {
    const { a, direct } = stage;
    const sql = (value: string): string => `SELECT * /* é */ FROM mixed WHERE d = ${value} ORDER BY 1`;
    for (const begin of ['SELECT', 'BEGIN; INSERT INTO notes VALUES (1)']) {
      for (const [change, value, code] of [
        ["ALTER TABLE mixed ALTER d TYPE timestamp USING d + interval '12h'", "'2020-01-02 12:00'", undefined],
        ['ALTER TABLE mixed ALTER d TYPE date', "'2020-01-02 12:00'", undefined],
        [`ALTER TABLE mixed ADD "${begin}" int`, day(1), undefined],
        ['SELECT', "'2020-13-01'", '22008'],
      ] as const) {
        await warmUp(stage, (round) => sql(day(round)));
        await direct.ok(change);
        await a.ok(begin);
        const reply = await a.query(sql(value));
        expect([reply.code, reply.rows.length]).toEqual([code, code ? 0 : 7]);
        await a.query('COMMIT');
      }
    }
    expect(await a.value('SELECT count(*) FROM notes')).toBe('3');
    await rises(stage, retries, async () => {
      for (let tries = 0; tries < 3; tries++) {
        await warmUp(stage, (round) => sql(day(round)));
        await a.extended(sql("'no day'"));
      }
    });
  });

  sameAsDirect(
    'a dropped column is reported as the text would be, by a connection that has yet to prepare',
    async (stage) => {
      const sql = (n: number): string => `SELECT id\n  FROM mixed WHERE d = ${day(n)}`;
      await warmUp(stage, sql);
      await stage.switchServer();
      await stage.direct.ok('ALTER TABLE mixed ALTER d TYPE int USING 1');
      await rises(stage, retries, async () => expect(await stage.a.error(sql(1))).toBe('22P02'));
      await stage.direct.ok('ALTER TABLE mixed DROP d');
      await rises(stage, retries, async () => expect((await stage.a.extended(sql(1))).code).toBe('42703'));
    },
  );

  sameAsDirect('each statement on a table notices a new type, whichever runs first', async (stage) => {
    const { a, direct } = stage;
    const statements = [
      (value: string): string => `SELECT id FROM mixed WHERE d = ${value}`,
      (value: string): string => `UPDATE mixed SET i = 1 WHERE d = ${value} RETURNING id`,
    ];
    for (const sql of statements) await warmUp(stage, (round) => sql(day(round)));
    await direct.ok("ALTER TABLE mixed ALTER d TYPE timestamp USING d + interval '12h'");
    for (const sql of statements) {
      for (let run = 0; run < 3; run++) expect((await a.ok(sql("'2020-01-02 12:00'"))).rows).toHaveLength(7);
    }
  });

  sameAsDirect('a table that comes to hide another is the one that is read', async (stage) => {
    const { a } = stage;
    const sql = (n: number): string => `SELECT count(*) FROM items WHERE id > -${n}`;
    await a.ok('CREATE SCHEMA alice');
    for (const table of ['TABLE alice.items', 'TEMP TABLE items']) {
      await warmUp(stage, sql);
      await a.ok('BEGIN', `CREATE ${table} (id int)`);
      expect(await a.value(sql(1))).toBe('0');
      await a.ok('COMMIT');
      for (let n = 0; n < 6; n++) expect(await a.value(sql(n))).toBe('0');
      await a.ok('DROP TABLE items');
    }
  });

  sameAsDirect('a read does not fail on a row that only the plan for any value comes to', async (stage) => {
    const { a, direct } = stage;
    await a.ok(`CREATE TABLE keys AS SELECT g AS id FROM generate_series(1, 5000) g;
      CREATE TABLE texts AS SELECT id, id::text AS value FROM keys;
      CREATE INDEX ON keys (id); CREATE INDEX ON texts (id); ANALYZE keys, texts`);
    const sql = (n: number | string): string =>
      `SELECT count(*) FROM keys k JOIN texts t USING (id) WHERE k.id < ${n} AND t.value::int > 0`;
    await warmUnder(stage, 'SET enable_mergejoin = off; SET plan_cache_mode = force_generic_plan', (n) => sql(n % 5));
    await direct.ok("UPDATE texts SET value = 'x' WHERE id = 4000");
    expect((await a.extended(sql('$1').replace('count(*)', '1'), ['3'])).code).toBe('22P02');
    await rises(stage, retries, async () => {
      for (let n = 1; n < 5; n++) expect((await a.extended(sql(n))).column).toEqual([`${n - 1}`]);
    });
    expect(await a.error(sql(4500))).toBe('22P02');
  });

  sameAsDirect('a write runs once, and is reported only when it has committed', async (stage) => {
    const { a, direct } = stage;
    await direct.ok('ALTER TABLE notes ADD UNIQUE (n) DEFERRABLE INITIALLY DEFERRED');
    const copy = (n: number): string => `INSERT INTO notes SELECT 12 / (id - 3) FROM items WHERE id = ${n} RETURNING n`;
    await warmUp(stage, (round) => copy(4 + round));
    await rises(stage, hits, async () => {
      expect(await a.value(copy(4))).toBe('12');
      expect(await a.error(copy(4))).toBe('23505');
      expect(await a.error(copy(3))).toBe('22012');
      expect((await a.extended(copy(4))).code).toBe('23505');
    });
    expect((await a.ok('TABLE notes')).column).toEqual(['12']);
  });

  sameAsDirect("a driver's parameters keep their formats, and its unnamed statement stays usable", async (stage) => {
    const { a } = stage;
    const send = (client: WireClient, n: number, values = [wire.int32(n % 3)]): Promise<unknown> =>
      client.ask(
        wire.parse('', `SELECT id, s FROM mixed WHERE i = $1 AND id > ${n} ORDER BY 1`, [23]),
        wire.bind('', values, { parameterFormats: [1], resultFormats: [1, 0] }),
        ...[wire.describePortal(), wire.execute(), wire.SYNC],
      );
    await warm(stack.gateway, stage, send);
    await rises(stage, hits, () => send(a, 1));
    expect((await a.run('', ['2'])).rows).toHaveLength(6);
    await send(a, 2, []);
    await send(a, 2, [wire.int16(1)]);
    await a.run('', ['2']);
  });

  sameAsDirect('the clock, the settings and notices reach a repeated statement', async ({ a }) => {
    await a.ok('CREATE TABLE moments (at timestamptz)');
    for (let round = 1; round <= 12; round++) {
      await a.ok('INSERT INTO moments VALUES (now())', `SET TimeZone = ${round % 2 ? "'UTC'" : "'Asia/Tokyo'"}`);
      expect(await a.value("SELECT count(*) FROM moments WHERE at <= 'now'")).toBe(`${round}`);
      await a.ok("SELECT count(*) FROM mixed WHERE t < '2020-01-02 05:00'");
      expect((await a.extended(`SELECT 1 AS ${'x'.repeat(64)} FROM items`)).kinds).toContain('NoticeResponse');
    }
  });

  sameAsDirect('a cancel or a lock timeout ends a prepared run, and its transaction', async (stage) => {
    const { a } = stage;
    const sql = (n: number): string => `SELECT id FROM mixed WHERE d = ${day(n)}`;
    await warmUp(stage, sql);
    const release = await stage.hold('LOCK mixed');
    for (const begin of ['SELECT', 'BEGIN']) {
      await a.ok(begin);
      const waiting = a.extended(sql(1));
      await stage.blocked(1);
      await a.cancel();
      expect((await waiting).code).toBe('57014');
      await a.query('SELECT 1');
      await a.query('COMMIT');
    }
    await release();
    const late = (n: number): string => `/* é */ SELECT id   FROM\n\nmixed WHERE d = ${day(n)}`;
    await warmUnder(stage, "SET lock_timeout = '20ms'", late);
    await stage.hold('LOCK mixed');
    // The server gives a position only if it was parsing when it met the lock.
    await unrecorded(a, async () => expect(await a.error(late(1))).toBe('55P03'));
    await stage.switchServer();
    expect(await a.error(late(1))).toBe('55P03');
  });
});

describe('plans', () => {
  const SKEWED = `CREATE TABLE jobs (id int, kind int) WITH (autovacuum_enabled = off);
    INSERT INTO jobs SELECT g, greatest(g - 18000, 0) FROM generate_series(1, 20000) g;
    CREATE INDEX ON jobs (kind); ANALYZE jobs`;

  /** Whether the statement scanned the whole table, by the server's own count. */
  async function scans(client: WireClient, sql: string): Promise<boolean> {
    const count = "SELECT pg_stat_get_xact_numscans('jobs'::regclass)";
    const before = (await client.ok('BEGIN', count)).column[0];
    const after = (await client.ok(sql, count)).column[0];
    await client.ok('COMMIT');
    return before !== after;
  }

  throughGateway('a value that the statistics show to be unusual never meets the plan of the others', async (stage) => {
    const { a } = stage;
    await a.ok(SKEWED);
    const sql = (kind: number | string): string => `SELECT max(id) FROM jobs WHERE kind = ${kind}`;
    await a.ok(`PREPARE stuck AS ${sql('$1')}`);
    for (let kind = 1; kind < 8; kind++) await a.ok(`EXECUTE stuck(${kind})`);
    expect(await scans(a, 'EXECUTE stuck(0)'), 'the server alone keeps its index plan').toBe(false);
    await a.ok('DEALLOCATE stuck');

    await warmUp(stage, (round) => sql(1 + round));
    await rises(stage, hits, async () => {
      for (let kind = 1; kind < 20; kind++) expect(await scans(a, sql(kind))).toBe(false);
    });
    expect(await scans(a, sql(0))).toBe(true);
    expect(await relayed(stack.gateway, 'unusual_value')).toBeGreaterThan(0);
  });

  throughGateway('a plan that was settled on for wide ranges does not stay for narrow ones', async (stage) => {
    const { a } = stage;
    await a.ok(`CREATE TABLE jobs AS SELECT g AS id, g AS at FROM generate_series(1, 30000) g ORDER BY g * 7919 % 30000;
      CREATE INDEX ON jobs (at); ANALYZE jobs`);
    const sql = (from: number): string => `SELECT max(id) FROM jobs WHERE at > ${from}`;
    await warmUnder(stage, 'SET enable_bitmapscan = off', sql);
    for (let from = 0; from < 10; from++) expect(await scans(a, sql(from))).toBe(true);
    const deadline = Date.now() + PATIENCE_MS;
    for (let run = 0, inARow = 0; inARow < 30; run++) {
      expect(Date.now()).toBeLessThan(deadline);
      inARow = (await scans(a, sql(29_990 - (run % 50)))) ? 0 : inARow + 1;
    }
  });

  sameAsDirect('a partial index and the pruning of partitions still apply', async (stage) => {
    const { a } = stage;
    await a.ok(`CREATE TABLE parts (k int) PARTITION BY RANGE (k);
      CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (100); CREATE TABLE high PARTITION OF parts DEFAULT;
      CREATE TABLE jobs AS SELECT g AS id, CASE WHEN g < 50 THEN 'open' ELSE 'done' END AS state FROM generate_series(1, 20000) g;
      CREATE INDEX ON jobs (id) WHERE state = 'open'; ANALYZE jobs`);
    const open = (id: number): string => `SELECT count(*) FROM jobs WHERE state = 'open' AND id > ${id}`;
    await warmUp(stage, open);
    await unrecorded(a, async () => {
      for (let id = 0; id < 15; id++) expect(await scans(a, open(id))).toBe(false);
    });
    await stage.hold('LOCK high');
    for (let k = 0; k < 30; k++) await a.ok(`SELECT count(*) FROM parts WHERE k = ${k}`);
  });
});

throughGateway('the log, the digests, the API and EXPLAIN show a prepared run', async (stage) => {
  const { a, database } = stage;
  const sql = (n: number): string => `SELECT name FROM items WHERE stock > ${n}`;
  await warmUp(stage, sql);
  const ofStory = `datname = '${database}' AND query LIKE '%items%'`;
  const logged = await a.value(`SELECT query_id FROM hologres.hg_query_log WHERE ${ofStory}
    AND (query_detail->'shortcuts'->0->>'kind') = 'plan_cache'`);
  expect(Number(await a.value(`SELECT plan_cache_calls FROM sluice.digests WHERE ${ofStory}`))).toBeGreaterThan(0);
  expect((await a.ok(`EXPLAIN ${sql(1)}`)).column.at(-1)).toMatch(/^Plan Cache: 1 prepared, \d+ runs?$/);
  const { host, httpPort, login } = stack.gateway;
  const headers = { authorization: `Basic ${btoa(`${login.user}:${login.password}`)}` };
  const { query } = await (await fetch(`http://${host}:${httpPort}/api/queries/${logged}`, { headers })).json();
  expect(query.shortcuts).toEqual([{ kind: 'plan_cache', description: expect.stringContaining('Plan Cache') }]);
});

test('the limit, the timeout and a reload close statements on the server, and the breaker times them', async () => {
  const { dir, remove } = scratch();
  const configFile = join(dir, 'config.properties');
  const configure = (more: string): void => writeFileSync(configFile, `${ENABLED}=true\n${more}`);
  configure('hetu.executionplan.cache.limit=2');
  const gateway = await startGateway({ backend: stack.server, configFile });
  const client = await WireClient.connect(gateway, { database: 'fixture' });
  onTestFinished(async () => void (await Promise.all([client.vanish(), gateway.stop(), remove()])));
  const held = async (): Promise<unknown> => (await client.ok(PREPARED)).column;
  const sql = (n: number): string => `SELECT ${n} FROM items`;
  const repeat = (text: string, values?: string[]): Promise<void> =>
    eventually(async () => {
      const before = await cachedRuns(gateway);
      await (values ? client.extended(text, values) : client.ok(text));
      return (await cachedRuns(gateway)) - before;
    }, 1);

  await client.ok('LISTEN one_connection');
  for (const n of [1, 2, 3]) await repeat(sql(n));
  expect(await held()).toEqual([sql(2), sql(3)]);
  expect(await metric(gateway, 'plan_cache_evicted_total')).toBe(1);
  await repeat('SELECT id FROM items WHERE name = $1', ['x']);
  expect(await held()).toContain('TABLE "public"."items"');

  // On an idle connection, only the server's memory shows what it holds.
  const pid = await client.value('SELECT pg_backend_pid()');
  await client.ok('UNLISTEN *', 'SELECT 1');
  const lastActive = async (): Promise<unknown> =>
    (await stack.server.query(`SELECT state_change::text FROM pg_stat_activity WHERE pid = ${pid}`))[0]?.state_change;
  const idleSince = await lastActive();
  configure('hetu.executionplan.cache.timeout=1');
  gateway.reload();
  await eventually(() => metric(gateway, 'plan_cache_statements'), 0);
  await eventually(async () => (await lastActive()) !== idleSince, true);
  expect(await held()).toEqual([]);

  writeFileSync(configFile, 'query-log.min-duration=1s');
  gateway.reload();
  await eventually(
    () => client.value("SELECT value FROM sluice.properties WHERE name = 'query-log.min-duration'"),
    '1s',
  );
  for (let run = 0; run < 8; run++) await client.ok(sql(4));
  expect(await held()).toEqual([]);

  configure('');
  gateway.reload();
  await client.ok(
    `CALL hg_set_query_queue_property('default_queue', '${THRESHOLD}', '0.3')`,
    `CALL hg_set_query_queue_property('default_queue', '${RERUN}', 'true')`,
  );
  const sleeper = 'SELECT count(pg_sleep(n / 10.0)) FROM notes';
  await repeat(sleeper);
  await stack.server.query('INSERT INTO notes VALUES (5)', [], { database: 'fixture' });
  expect((await client.extended(sleeper)).kinds).toEqual([
    ...['ParseComplete', 'BindComplete', 'RowDescription', 'DataRow', 'CommandComplete', 'ReadyForQuery'],
  ]);
  expect(await client.value("SELECT rerun FROM sluice.queues WHERE query_queue_name = 'default_queue'")).toBe('1');
});
