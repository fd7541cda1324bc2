import { expect } from 'vitest';
import { SESSION_PROPERTIES } from '../../src/config/session-properties.js';
import { codesOf, type Desk, onEachProtocol } from '../support/engines.js';
import { IS_MARIADB } from '../support/mysql-server.js';
import { logOf, setProperties, THRESHOLD } from '../support/policies.js';
import { eventually } from '../support/wait.js';

const SAMPLES = { boolean: 'false', integer: '2', 'data size': '64MB', duration: '90s' };

onEachProtocol(
  (test, engine) => {
    const badValue = engine === 'mysql' ? '1210' : '22023';

    test('every session name is set, shown and reset, for its own client only', async ({ a, b }) => {
      for (const [name, { type }] of SESSION_PROPERTIES) {
        const value = SAMPLES[type.name] ?? type.range?.split(', ').at(-1);
        const before = await a.value(`SHOW ${name}`);
        await a.ok(`SET SESSION ${name} = '${value}'`);
        expect([await a.value(`SHOW ${name}`), await b.value(`SHOW ${name}`)]).toEqual([value, before]);
        await a.ok(`RESET SESSION ${name}`);
        expect(await a.value(`SHOW ${name}`)).toBe(before);
      }
      await a.ok('set Spill_Enabled = on', 'SET join_reordering_strategy = none', 'SET task_concurrency = 4');
      await a.ok('RESET task_concurrency');
      expect((await a.ok('SHOW SESSION')).column).toEqual([...SESSION_PROPERTIES.keys()]);
      const { rows } = await a.ok("SHOW SESSION LIKE '%e$_______' ESCAPE '$'", "show session like 'join_re%';");
      expect(rows.map((row) => row.slice(0, 4))).toEqual([['join_reordering_strategy', 'NONE', '', 'enum']]);
      expect([await a.value('SHOW spill_enabled'), await a.value('SHOW task_concurrency')]).toEqual(['true', '']);
    });

    test('a bad value is refused with its reason, and changes nothing', async ({ a, admin }) => {
      await a.ok('SET task_concurrency = 4');
      for (const [assignment, reason] of [
        ['task_concurrency = 3', 'power of 2'],
        ['query_max_memory = 100', 'needs a unit'],
        ["query_max_memory = '2GB'", 'not raised: the configuration has query.max-memory = 1GB'],
        ['heuristicindex_filter_enabled = true', 'only if the configuration has'],
      ]) {
        expect(await a.query(`SET ${assignment}`)).toMatchObject({
          code: badValue,
          errorText: expect.stringContaining(reason),
        });
      }
      expect([await a.value('SHOW task_concurrency'), await a.value('SHOW query_max_memory')]).toEqual(['4', '1GB']);
      expect(await admin.error("CALL hg_set_query_queue_property('default_queue', 'task_concurrency', '3')")).toBe(
        badValue,
      );
    });

    test("a queue's value overrides the file's, caps its clients, and is listed", async ({ admin, a, queue }) => {
      await queue(-1, -1);
      await a.ok("SET query_max_memory = '512MB'");
      await setProperties(admin, { query_max_memory: '0.25gb', task_concurrency: 2 });
      expect([await a.value('SHOW query_max_memory'), await admin.value('SHOW query_max_memory')]).toEqual([
        '256MB',
        '1GB',
      ]);
      expect((await a.query("SET query_max_memory = '300MB'")).errorText).toContain('init_warehouse.q');
      await a.ok("SET query_max_memory = '128MB'", 'SET task_concurrency = 8');
      const [[, value, inherited]] = (await a.ok("SHOW SESSION LIKE 'query_max_memory'")).rows;
      expect([value, inherited, await a.value('SHOW task_concurrency')]).toEqual(['128MB', '256MB', '8']);
      await admin.ok("CALL hg_remove_query_queue_property('q', 'task_concurrency')");
      const listed = "SELECT property_key, property_value FROM hologres.hg_query_queues WHERE query_queue_name = 'q'";
      expect((await admin.ok(listed)).rows.slice(3)).toEqual([['query_max_memory', '256MB']]);
    });

    test('a value that does nothing here says so', async ({ a }) => {
      const noticeOf = async (sql: string) => {
        const reply = await a.ok(sql);
        return engine === 'mysql' ? (await a.ok('SHOW WARNINGS')).rows[0]?.[2] : reply.field('NoticeResponse', 'M');
      };
      expect(await noticeOf('SET redistribute_writes = false')).toMatch(
        /no effect on warehouse init_warehouse: \w+ has no/,
      );
      expect(await noticeOf('SET max_reordered_joins = 4')).toEqual(
        engine === 'duckdb' ? expect.stringContaining('DuckDB') : undefined,
      );
    });

    if (engine === 'mysql') {
      test("the search depth follows its client, and the server's own syntax stays the server's", async ({ a, b }) => {
        const depth = 'SELECT @@optimizer_search_depth FROM items';
        await a.ok('SET max_reordered_joins = 3', 'SET @@sql_select_limit = 5');
        expect([await a.value(depth), await b.value(depth)]).toEqual(['3', '62']);
        await a.ok('BEGIN', depth, 'SET max_reordered_joins = 4');
        expect((await a.extended(depth)).column[0]).toBe('4');
        await a.ok('SELECT SQL_CALC_FOUND_ROWS * FROM items', 'COMMIT');
        expect(await b.value(depth)).toBe('62');
        expect((await a.ok("SHOW SESSION VARIABLES LIKE 'optimizer_search_depth'")).rows).toEqual([
          ['optimizer_search_depth', '4'],
        ]);
        await a.ok('SET optimizer_search_depth = 7');
        expect(await a.value(depth)).toBe('7');
        await a.connection.changeUser({});
        expect([await a.value('SHOW max_reordered_joins'), await a.value(depth)]).toEqual(['', '62']);
      });

      test('a memory limit holds for its client, also against a higher value of its own', async ({ a, b }) => {
        const variable = IS_MARIADB ? 'max_session_mem_used' : 'tmp_table_size';
        const limit = `SELECT @@${variable} FROM items`;
        const usual = await b.value(limit);
        await a.ok("SET query_max_memory_per_node = '2MB'", `SET ${variable} = 8388608`, 'SET @@sql_select_limit = 5');
        expect([await a.value(limit), await b.value(limit)]).toEqual(['2097152', usual]);
        if (IS_MARIADB) {
          const hungry = "SELECT count(DISTINCT REPEAT(name, 1000000)), max(REPEAT(name, 1000000)) = '' FROM items";
          expect((await a.query(hungry)).errorText).toContain('max-session-mem-used=2097152');
          await b.ok(hungry);
        }
        await a.ok('RESET SESSION query_max_memory_per_node');
        expect(await a.value(limit)).toBe('8388608');
      });

      // MySQL 8 finds the same order at either depth.
      if (IS_MARIADB) {
        test('the search depth changes a plan', async ({ a, b }) => {
          const rows = Array.from({ length: 216 }, (_, n) => `(${n})`);
          await a.ok(
            'CREATE TABLE keyed (m int PRIMARY KEY)',
            `INSERT INTO keyed VALUES ${rows}`,
            'CREATE TABLE many AS SELECT m, m AS n FROM keyed',
            'ANALYZE TABLE items, many, keyed',
            'SET max_reordered_joins = 2',
          );
          // The smallest table is a bad start, which only a deeper search can see.
          const join = 'items i, items j, keyed k, many x WHERE i.id = x.m AND j.id = x.n AND k.m = x.n + 1';
          const firstTable = async (client: Desk['a']) => (await client.ok(`EXPLAIN SELECT * FROM ${join}`)).rows[0][2];
          expect([await firstTable(a), await firstTable(b)]).toEqual(['i', 'x']);
        });
      }
    } else {
      test("start-up options, SET LOCAL and RESET ALL behave as a server's settings do", async ({ connect }) => {
        const client = await connect({ options: '-c task_concurrency=2' });
        await client.ok('SET task_concurrency = 4', 'BEGIN', 'SET LOCAL task_concurrency = 8');
        expect(await client.value('SHOW task_concurrency')).toBe('8');
        await client.ok('COMMIT');
        expect(await client.value('SHOW task_concurrency')).toBe('4');
        for (const reset of ['RESET ALL', 'DISCARD ALL', 'SET task_concurrency TO DEFAULT']) {
          await client.ok('SET task_concurrency = 4', reset);
          expect(await client.value('SHOW task_concurrency')).toBe('2');
        }
        await expect(connect({ options: '-c task_concurrency=3' })).rejects.toThrow();
        await expect(connect({ options: '-c query_max_memory=2GB' })).rejects.toThrow();
      });
    }

    if (engine === 'duckdb') return;
    const isMysql = engine === 'mysql';
    /** It waits for a table that the admin has locked. */
    const READ = 'SELECT count(*) FROM items';

    async function withLockedTable({ admin, connect, gateway }: Desk) {
      const killer = await connect({ ...gateway.login });
      const waiting = isMysql
        ? "SELECT id FROM information_schema.processlist WHERE state LIKE 'Waiting for table%' AND user = 'alice'"
        : "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND usename = 'alice'";
      const killed = new Set();
      const waiters = async () => (await killer.ok(waiting)).column.filter((pid) => !killed.has(pid));
      await admin.ok(...(isMysql ? ['LOCK TABLES items WRITE'] : ['BEGIN', 'LOCK TABLE items']));
      return {
        unlock: () => admin.ok(isMysql ? 'UNLOCK TABLES' : 'COMMIT'),
        isAwaited: () => eventually(async () => (await waiters()).length, 1),
        async kill() {
          await this.isAwaited();
          const [pid] = await waiters();
          killed.add(pid);
          await killer.ok(isMysql ? `KILL ${pid} + 0` : `SELECT pg_terminate_backend(${pid} + 0)`);
        },
      };
    }

    test('with snapshot_enabled a read outlives its server process, and the log shows each try', async (desk) => {
      const { a, b, admin, front } = desk;
      await desk.queue(1, -1);
      await setProperties(admin, { snapshot_enabled: true });
      await a.ok(READ);
      for (const [client, send] of [
        [a, 'query'],
        [b, 'extended'],
      ] as const) {
        const table = await withLockedTable(desk);
        const reply = isMysql ? client.query(READ) : client[send](READ);
        await table.kill();
        await table.kill();
        await table.unlock();
        expect(await reply).toMatchObject({ code: undefined, column: ['2'] });
        await setProperties(admin, { [THRESHOLD]: 60 });
      }
      await eventually(
        async () => (await logOf(front, b)).map(({ status }) => status),
        ['FAILED', 'FAILED', 'SUCCESS'],
      );
      const [first, second, third] = await logOf(front, b);
      expect([second.rerun_of, third.rerun_of]).toEqual([first.query_id, second.query_id]);
    });

    test('retries end at their limit, or at a cancel, and the client carries on', async (desk) => {
      const { a } = desk;
      await a.ok('SET snapshot_enabled = true', 'SET snapshot_max_retries = 1', READ);
      const table = await withLockedTable(desk);
      const limited = a.query(READ);
      await table.kill();
      await table.kill();
      expect((await limited).errorText).toContain('given up after 1 retries (snapshot_max_retries = 1)');
      const cancelled = a.query(READ);
      await table.kill();
      const cancels = setInterval(() => a.cancel(), 30);
      expect((await cancelled.finally(() => clearInterval(cancels))).code).toBe(codesOf(engine).cancelled);
      await table.unlock();
      expect(await desk.b.value(READ)).toBe('2');
    });

    test('what may have had an effect is not run again, nor is a read without snapshot_enabled', async (desk) => {
      const body = 'INSERT INTO notes VALUES (1)';
      const hasSequences = !isMysql || IS_MARIADB;
      if (isMysql) await desk.admin.ok('SET GLOBAL log_bin_trust_function_creators = 1');
      await desk.a.ok(
        `CREATE FUNCTION noted() RETURNS int ${isMysql ? `BEGIN ${body}; RETURN 1; END` : `LANGUAGE sql AS '${body} RETURNING 1'`}`,
        ...(hasSequences ? ['CREATE SEQUENCE tickets'] : []),
      );
      const effects = [
        "UPDATE items SET name = 'changed'",
        'SELECT noted() FROM items',
        `${READ}; ${READ}`,
        isMysql ? 'SELECT @n := id FROM items' : "SELECT pg_notify('c', name) FROM items",
        ...(isMysql ? [] : ['WITH gone AS (DELETE FROM items RETURNING id) SELECT * FROM gone']),
        ...(hasSequences ? [`SELECT nextval(${isMysql ? 'tickets' : "'tickets'"}) FROM items`] : []),
      ];
      const on = 'SET snapshot_enabled = true';
      const table = await withLockedTable(desk);
      for (const texts of [[READ], [on, 'BEGIN', READ], ...effects.map((sql) => [on, sql])]) {
        const client = await desk.connect();
        await client.ok(...texts.slice(0, -1));
        const failed = client.query(texts.at(-1) as string).then(
          ({ code }) => code !== undefined,
          () => true,
        );
        await table.kill();
        expect(await failed, texts.join('; ')).toBe(true);
      }
      await table.unlock();
      expect(await desk.a.value('SELECT name FROM items WHERE id = 1')).toBe('one');
      expect(await desk.a.value('SELECT count(*) FROM notes')).toBe('0');
    });
  },
  { 'query.max-memory': '1GB' },
);
