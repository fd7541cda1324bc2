import { setTimeout as delay } from 'node:timers/promises';
import fc from 'fast-check';
import { expect } from 'vitest';
import { crowd, each, sharedCounter, together } from '../reuse/party.js';
import { codesOf, type Desk, type EngineName, onEachProtocol } from '../support/engines.js';
import { query, SYNC, TERMINATE, unnamed } from '../support/messages.js';
import { RERUN, setProperties, THRESHOLD, totalsOf } from '../support/policies.js';
import type { Reply } from '../support/reply.js';
import { scratch } from '../support/scratch.js';
import { spillFiles, spillingTo, stall } from '../support/spill.js';
import { eventually } from '../support/wait.js';

const { dir } = scratch();
const spills = () => eventually(() => spillFiles(dir).length > 0, true);
const isClean = () => eventually(() => spillFiles(dir), []);
/** 12 MB of rows: more than the sockets hold, and less than the quota. */
const COUNT = 1200;
const RUNS = 4 * Number(process.env.SLUICE_TEST_SEEDS ?? 1);
const WIDE = "repeat('x', 10000)";
const numbers = (count: number) => Array.from({ length: count }, (_, index) => String(index + 1));

function logOf(front: Desk['front'], { pid }: Desk['a']) {
  return front.query(`SELECT status, query_detail->>'spilled_bytes' AS bytes, query_detail->>'spill_files' AS files
    FROM hologres.hg_query_log WHERE query_detail->>'pid' = '${pid}' AND query LIKE 'SELECT n,%'`);
}

function series(engine: EngineName, count: number): string {
  if (engine !== 'mysql') return `generate_series(1, ${count}) s(n)`;
  const rows = `[${numbers(count)}]`;
  return `JSON_TABLE('${rows}', '$[*]' COLUMNS (n int PATH '$')) s`;
}

onEachProtocol(
  (test, engine) => {
    const rows = (count = COUNT) => `SELECT n, ${WIDE} FROM ${series(engine, count)}`;
    const codes = codesOf(engine);

    test('a stalled reader frees its slot, and then gets every row', async ({ a, b, queue, gateway, front }) => {
      await queue(1, -1);
      const resume = stall(a);
      const reply = a.query(rows());
      await spills();
      expect(await b.value('SELECT count(*) FROM items')).toBe('2');
      const metrics = await (await fetch(`http://127.0.0.1:${gateway.httpPort}/metrics`)).text();
      expect(metrics).toMatch(/^sluice_spill_bytes [1-9]\d{6}/m);
      const [logged] = await logOf(front, a);
      expect(Number(logged.bytes)).toBeGreaterThan(1e6);
      expect(Number(logged.files)).toBeGreaterThan(0);
      resume();
      expect((await reply).column).toEqual(numbers(COUNT));
      await isClean();
      expect(await totalsOf(front)).toMatchObject({ running: 0 });
    });

    test('a cancel or a disconnect removes the files of a result that has ended', async (desk) => {
      const { a, b, front } = desk;
      await desk.queue(-1, -1);
      const resume = stall(a);
      stall(b);
      const reply = a.query(rows());
      b.query(rows()).catch(() => {});
      await eventually(async () => (await logOf(front, a)).length + (await logOf(front, b)).length, 2);
      expect(await totalsOf(front)).toMatchObject({ running: 0 });
      await spills();
      await a.cancel();
      b.vanish();
      await isClean();
      resume();
      expect((await reply).code).toBe(codes.cancelled);
      expect(await a.value('SELECT count(*) FROM items')).toBe('2');
    });

    test('a read over its quota fails and frees its slot, and its client carries on', async (desk) => {
      const { a, b, front } = desk;
      await desk.queue(1, -1);
      const resume = stall(a);
      const reply = a.query(rows(8 * COUNT));
      await eventually(async () => (await logOf(front, a)).map(({ status }) => status), ['FAILED']);
      expect(await b.value('SELECT count(*) FROM items')).toBe('2');
      await isClean();
      resume();
      expect((await reply).errorText).toBe('cannot spill more than experimental.query-max-spill-per-node (14MB)');
      expect(await a.value('SELECT count(*) FROM items')).toBe('2');
    });

    test('a write over its quota waits for its client, and commits', async ({ a, gateway }) => {
      const failures = () => fetch(`http://127.0.0.1:${gateway.httpPort}/metrics`).then((answer) => answer.text());
      const count = async () => Number(/^sluice_spill_failures_total (\d+)/m.exec(await failures())?.[1]);
      const before = await count();
      const insert = `INSERT INTO notes SELECT n FROM ${series(engine, 2 * COUNT)}`;
      const resume = stall(a);
      // MySQL has no RETURNING, so there the rows follow the write in one message.
      const reply = a.query(engine === 'mysql' ? `${insert}; ${rows(2 * COUNT)}` : `${insert} RETURNING n, ${WIDE}`);
      await eventually(async () => (await count()) > before, true);
      resume();
      expect((await reply).column).toEqual(numbers(2 * COUNT));
      expect(await a.value('SELECT count(*) FROM notes')).toBe(`${2 * COUNT}`);
    });

    test('a cancel at any moment leaves whole rows in order, and a session that works', async ({ a, admin, queue }) => {
      await queue(-1, -1);
      await setProperties(admin, { [THRESHOLD]: 60 });
      const story = fc.record({
        count: fc.constantFrom(40, 400, 4000),
        isHeld: fc.boolean(),
        how: fc.constantFrom('query', 'extended'),
        readsAfterMs: fc.nat(150),
        cancelsAfterMs: fc.nat(150),
      });
      for (const { count, isHeld, how, readsAfterMs, cancelsAfterMs } of fc.sample(story, { seed: 5, numRuns: RUNS })) {
        await setProperties(admin, { [RERUN]: isHeld });
        const resume = stall(a);
        const reply = a[how](`SELECT n, repeat('x', n * 7919 % ${16e6 / count}) FROM ${series(engine, count)}`);
        await Promise.all([delay(readsAfterMs).then(resume), delay(cancelsAfterMs).then(() => a.cancel())]);
        const { code, column } = await reply;
        expect([undefined, codes.cancelled]).toContain(code);
        expect(column).toEqual(numbers(code ? column.length : count));
        expect(await a.value('SELECT count(*) FROM items')).toBe('2');
      }
      await isClean();
    });

    if (engine === 'duckdb') return;

    test('a held result reaches all who share it, from memory or from disk', async (desk) => {
      const [clients, shared] = [await crowd(desk, 3), await sharedCounter(desk)];
      await desk.queue(1, -1);
      await setProperties(desk.admin, { [THRESHOLD]: 60, [RERUN]: true, reuse_table_scan: true });
      for (const width of [100_000, 3_000_000]) {
        const replies = await together(desk, each(clients, `SELECT id, repeat('x', ${width}) FROM items ORDER BY id`));
        expect(replies.map(({ rows }) => rows.map(([, text]) => text?.length))).toEqual(Array(3).fill([width, width]));
      }
      expect(await shared()).toBeGreaterThanOrEqual(2);
      await isClean();
    });

    test('a result larger than sink.max-buffer-size is rerun only with spill', async ({ admin, a, queue }) => {
      await queue(-1, -1);
      await setProperties(admin, { [THRESHOLD]: 0.4, [RERUN]: true });
      const sleep = engine === 'mysql' ? 'SLEEP' : 'pg_sleep';
      const sql = `SELECT n, ${WIDE}, ${sleep}(CASE n WHEN 200 THEN 0.5 ELSE 0 END) FROM ${series(engine, 200)}`;
      expect((await a.extended(sql)).column).toEqual(numbers(200));
      await isClean();
      await setProperties(admin, { spill_enabled: false });
      expect((await a.query(sql)).errorText).toContain('not rerun, because its result had passed sink.max-buffer-size');
    });

    if (engine !== 'postgres') return;

    test('a pipeline with notices, COPY and a notification reads as it does without spill', async ({ a, b, admin }) => {
      const pipeline = [
        query('LISTEN news'),
        query('BEGIN'),
        ...[unnamed(rows(COUNT / 2)), unnamed("DO $$BEGIN RAISE NOTICE 'half'; END$$"), SYNC],
        query(`COPY (${rows(COUNT / 2)}) TO STDOUT`),
        query("INSERT INTO notes VALUES (1); NOTIFY news, 'done'; COMMIT"),
        query('UNLISTEN news'),
        TERMINATE,
      ];
      // The first statement is told that the server's own spill stays on.
      await b.ok('SET spill_enabled = false', 'SELECT 1');
      b.send(...pipeline);
      const plain = await b.closed();
      const resume = stall(a);
      a.send(...pipeline);
      await eventually(() => admin.value('SELECT count(*) FROM notes'), '2');
      await spills();
      resume();
      const contentOf = ({ messages }: Reply) =>
        messages.map(({ kind, fields }) => `${kind} ${fields}`.replace(/x{99,}/, ({ length }) => `${length} x`));
      expect(plain.kinds).toEqual(expect.arrayContaining(['NoticeResponse', 'CopyData', 'NotificationResponse']));
      expect(contentOf(await a.closed())).toEqual(contentOf(plain));
    });

    test('a notification outlasts the result that it waited behind', async ({ a, b, front, queue }) => {
      await queue(-1, -1);
      await a.ok('LISTEN news');
      const resume = stall(a);
      const reply = a.query(rows());
      await eventually(async () => (await logOf(front, a)).length, 1);
      await b.ok('LISTEN news', "NOTIFY news, 'kept'");
      await a.cancel();
      resume();
      expect((await reply).code).toBe(codes.cancelled);
      const heard = [await reply, await a.ok('SELECT 1')].flatMap((each) => each.all('NotificationResponse'));
      expect(heard).toEqual([['news', 'kept']]);
    });
  },
  { ...spillingTo(dir), 'sink.max-buffer-size': '256kB', 'experimental.query-max-spill-per-node': '14MB' },
);
