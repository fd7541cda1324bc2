import { expect } from 'vitest';
import { codesOf, onEachProtocol } from '../support/engines.js';
import { IS_MARIADB } from '../support/mysql-server.js';
import type { WireClient } from '../support/wire-client.js';

// Each test makes a block list, so a statement that matches is one that is refused.
const [ITEMS, NOTES] = ['SELECT count(*) FROM items', 'SELECT count(*) FROM notes'];

const explain = async (client: WireClient, sql: string) => (await client.ok(`EXPLAIN ${sql}`)).rows.flat().join('\n');

async function digestOf(client: WireClient, sql: string): Promise<string> {
  const digest = /Query Digest: ([0-9a-f]{32})$/m.exec(await explain(client, sql))?.[1];
  expect(digest).toBeDefined();
  return String(digest);
}

onEachProtocol(
  (test, engine) => {
    const REFUSED = codesOf(engine).full;
    const isMysql = engine === 'mysql';
    for (const [condition, value, matching, other] of [
      ['command_tag', 'SELECT', ITEMS, 'DELETE FROM notes'],
      ['command_tag', 'UPDATE', 'UPDATE notes SET n = 1', ITEMS],
      ['read_table', 'items', 'INSERT INTO notes SELECT id FROM items', NOTES],
      ['write_table', 'notes', 'INSERT INTO notes SELECT id FROM items', NOTES],
      ['storage_mode', 'cold', NOTES, ITEMS],
      ['storage_mode', 'hot', ITEMS, NOTES],
      ['tag', 'route=report', `${ITEMS} /*app='shop',route='report'*/`, `${ITEMS} /*route='cart'*/`],
    ] as const) {
      test(`${condition} = ${value}`, async ({ a, queue }) => {
        await queue(0, 0, { [condition]: value });
        expect([await a.error(matching), (await a.extended(matching)).code]).toEqual([REFUSED, REFUSED]);
        await a.ok(other);
      });
    }

    test('user_name, with the inner quotes that some clients send', async ({ a, admin, queue }) => {
      await queue(0, 0, { user_name: '"alice"' });
      expect([await a.error(ITEMS), await admin.error(ITEMS)]).toEqual([REFUSED, undefined]);
    });

    test('application_name, as the client last set it', async ({ a, connect, queue }) => {
      await queue(0, 0, { application_name: 'report' });
      expect(await (await connect({ application_name: 'report' })).error(ITEMS)).toBe(REFUSED);
      await a.ok(ITEMS);
      if (isMysql) return;
      await a.ok("SET application_name = 'report'");
      expect(await a.error(ITEMS)).toBe(REFUSED);
    });

    for (const condition of ['db_name', 'engine_type']) {
      test(`${condition}, where one of several values is enough`, async ({ a, admin, gateway, queue }) => {
        await queue(0, 0, { [condition]: 'trino' });
        await a.ok(ITEMS);
        const value = condition === 'db_name' ? gateway.login.database : engine;
        await admin.ok(`CALL hg_set_classifier_rule_condition_value('q', 'c', '${condition}', '${value}')`);
        expect(await a.error(ITEMS)).toBe(REFUSED);
      });
    }

    test('digest, taken from EXPLAIN, whatever the literals and spelling', async ({ a, queue }) => {
      await queue(0, 0, { digest: await digestOf(a, 'SELECT n FROM notes WHERE n IN (1, 2)') });
      expect(await a.error('select n  from notes /* again */ where n in (7, 8, 9)')).toBe(REFUSED);
      expect((await a.extended('SELECT n FROM notes WHERE n IN ($1)', ['1'])).code).toBe(REFUSED);
      await a.ok('SELECT n FROM notes WHERE n > 1');
    });

    test('all conditions must hold', async ({ a, admin, queue }) => {
      await queue(0, 0, { user_name: 'alice', read_table: 'notes' });
      expect([await a.error(NOTES), await a.error(ITEMS), await admin.error(NOTES)]).toEqual([
        REFUSED,
        undefined,
        undefined,
      ]);
    });

    test('the classifier of higher priority wins', async ({ a, admin, queue }) => {
      await queue(0, 0);
      await admin.ok("CALL hg_create_query_queue('open')", "CALL hg_create_classifier('open', 'first', 60)");
      await admin.ok("CALL hg_set_classifier_rule_condition_value('open', 'first', 'user_name', 'alice')");
      await a.ok(ITEMS);
      await admin.ok("CALL hg_set_classifier_property('open', 'first', 'priority', '40')");
      expect(await a.error(ITEMS)).toBe(REFUSED);
    });

    test('EXPLAIN names the queue, and does not wait in it', async ({ a, queue }) => {
      await queue(0, 0, { command_tag: 'DELETE' });
      expect(await explain(a, 'DELETE FROM notes')).toContain('Query Queue: init_warehouse.q(c)');
      expect((await a.extended(`EXPLAIN ${NOTES}`)).rows.join()).toContain('Query Queue: init_warehouse.default_queue');
      expect(await explain(a, 'SELECT name FROM items WHERE id = 1')).toContain('Fixed Plan');
      expect(await explain(a, `${isMysql ? 'FORMAT=JSON' : '(FORMAT JSON)'} ${NOTES}`)).not.toContain('Query Queue');
    });

    test('sluice.explain says which condition failed', async ({ a, queue }) => {
      await queue(0, 0, { command_tag: 'DELETE' });
      expect((await a.ok(`CALL sluice.explain('${NOTES}')`)).rows[0]?.join()).toContain('command_tag');
      await a.ok(isMysql ? "PREPARE p FROM 'DELETE FROM notes'" : 'PREPARE p AS DELETE FROM notes');
      expect((await a.ok("CALL sluice.explain('EXECUTE p')")).rows[0]?.at(-1)).toBe(
        'refused: the queue is a block list',
      );
    });

    for (const [command, sql] of [
      ['SELECT', 'WITH w AS (SELECT * FROM notes) SELECT * FROM w'],
      ['SELECT', `${isMysql && IS_MARIADB ? '' : 'EXPLAIN '}ANALYZE ${NOTES}`],
      ['SELECT', `PREPARE s ${isMysql ? `FROM '${NOTES}'` : `AS ${NOTES}`}; EXECUTE s`],
      ['INSERT', isMysql ? 'REPLACE notes SELECT 1' : 'WITH w AS (SELECT 1) INSERT INTO notes SELECT * FROM w'],
      ['INSERT', 'CREATE TABLE made AS SELECT 1'],
      ['INSERT', 'INSERT OVERWRITE notes SELECT 1'],
      ['DELETE', `${NOTES}; DELETE FROM items`],
    ] as const) {
      test(`${sql} is governed as ${command}`, async ({ a, admin, queue }) => {
        await queue(0, 0, { user_name: 'alice', command_tag: command });
        expect(await a.error(sql)).toBe(REFUSED);
        expect([await admin.value(ITEMS), await admin.value(NOTES)]).toEqual(['2', '0']);
      });
    }
  },
  { 'storage.cold-tables': 'notes' },
);
