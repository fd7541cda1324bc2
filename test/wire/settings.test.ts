import { expect } from 'vitest';
import { query, SYNC, unnamed } from '../support/messages.js';
import { useStack } from '../support/stack.js';
import type { Stage } from '../support/stage.js';

const { sameAsDirect } = useStack();

/** A's value holds on both server connections, and never shows to B. */
async function expectPrivate({ a, b, switchServer }: Stage, sql: string, ofA: string, ofB: string): Promise<void> {
  for (let round = 0; round < 2; round++) {
    expect(await b.value(sql)).toBe(ofB);
    expect(await a.value(sql)).toBe(ofA);
    await switchServer();
  }
}

const showing = (name: string): string => `SELECT coalesce(current_setting('${name}', true), '')`;

for (const [sql, name, ofA, ofB] of [
  ["SET work_mem = '5MB'", 'work_mem', '5MB', '4MB'],
  ['set SESSION "Work_Mem" to 6144', 'work_mem', '6MB', '4MB'],
  ["SELECT 1; SET work_mem = '5MB'; SELECT 2", 'work_mem', '5MB', '4MB'],
  ["DO $$ BEGIN SET work_mem = '5MB'; END $$", 'work_mem', '5MB', '4MB'],
  ["UPDATE pg_settings SET setting = '5120' WHERE name = 'work_mem'", 'work_mem', '5MB', '4MB'],
  ["SET TIME ZONE 'Asia/Tokyo'", 'TimeZone', 'Asia/Tokyo', 'UTC'],
  ["SET SCHEMA 'other'", 'search_path', 'other', '"$user", public'],
  ['SET search_path = "Odd, Name", public', 'search_path', '"Odd, Name", public', '"$user", public'],
  ["SELECT pg_catalog.set_config('search_path', '', false)", 'search_path', '', '"$user", public'],
  ['SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY', 'transaction_read_only', 'on', 'off'],
  ["SET default_transaction_isolation = 'serializable'", 'transaction_isolation', 'serializable', 'read committed'],
  ["SET application_name = 'it''s \\ mine'", 'application_name', "it's \\ mine", ''],
  ["SET app.tenant = 'é''); --'", 'app.tenant', "é'); --", ''],
  ["SELECT set_config('app.tenant', '7', false)", 'app.tenant', '7', ''],
  ['SET ROLE clerk', 'role', 'clerk', 'none'],
] as const) {
  sameAsDirect(`${sql} holds for that client and no other`, async (stage) => {
    await stage.a.ok(sql);
    await expectPrivate(stage, showing(name), ofA, ofB);
  });
}

sameAsDirect('set_config with bound parameters follows the client', async (stage) => {
  await stage.a.extended('SELECT set_config($1, $2, $3)', ['app.tenant', '7', 'false']);
  await expectPrivate(stage, showing('app.tenant'), '7', '');
});

sameAsDirect('a prepared SET takes effect when it runs, not when it is parsed', async (stage) => {
  await stage.a.prepare('s', "SET work_mem = '5MB'");
  expect(await stage.a.value('SHOW work_mem')).toBe('4MB');
  await stage.a.run('s');
  await expectPrivate(stage, 'SHOW work_mem', '5MB', '4MB');
});

sameAsDirect('a SET that is rolled back, local or failed leaves nothing', async (stage) => {
  const { a } = stage;
  await a.ok("SET work_mem = '5MB'", 'BEGIN', "SET work_mem = '6MB'", 'ROLLBACK');
  await a.ok('BEGIN', "SET LOCAL work_mem = '7MB'", "SELECT set_config('work_mem', '8MB', true)", 'COMMIT');
  await a.ok('BEGIN', 'SAVEPOINT s', "SET work_mem = '9MB'", 'ROLLBACK TO s', 'COMMIT');
  await a.ok('BEGIN', 'RESET ALL', 'ROLLBACK');
  await a.query("SET work_mem = '10MB'; SELECT 1/0");
  await a.ask(unnamed("SET work_mem = '11MB'"), unnamed('SELECT 1/0'), SYNC);
  expect(await a.error("SET work_mem = 'plenty'")).toBe('22023');
  expect(await a.error('SET no_such_setting = 1')).toBe('42704');
  await expectPrivate(stage, 'SHOW work_mem', '5MB', '4MB');
});

sameAsDirect('a committed SET outlasts a SET LOCAL after it', async (stage) => {
  await stage.a.ok('BEGIN', "SET work_mem = '5MB'", "SET LOCAL work_mem = '6MB'", 'COMMIT');
  await expectPrivate(stage, 'SHOW work_mem', '5MB', '4MB');
});

sameAsDirect('a first statement that fails does not undo the settings sent before it', async (stage) => {
  await stage.a.ok("SET work_mem = '5MB'");
  await stage.switchServer();
  await stage.a.ok('BEGIN');
  await stage.a.extended('SELECT 1/0');
  await stage.a.ok('ROLLBACK');
  await expectPrivate(stage, 'SHOW work_mem', '5MB', '4MB');
});

sameAsDirect('a SET applies to the point read behind it in the write', async ({ a }) => {
  const read = 'SELECT name FROM items WHERE id = 1';
  await a.ok(read, read);
  a.send(query("SET search_path = ''"), query(read));
  expect((await a.ready(2)).code).toBe('42P01');
});

sameAsDirect('a read-only session cannot write, and others can', async ({ a, b }) => {
  await a.ok('SET default_transaction_read_only = on');
  await b.ok('UPDATE items SET stock = 1 WHERE id = 1');
  expect(await a.error('UPDATE items SET stock = 1 WHERE id = 1')).toBe('25006');
});

sameAsDirect('SET ROLE limits point reads too, until RESET ROLE', async ({ a, b }) => {
  const read = 'SELECT name FROM items WHERE id = 1';
  await a.ok(read, 'SET ROLE clerk', 'RESET ALL');
  await b.ok(read);
  expect(await a.error(read)).toBe('42501');
  await a.ok('RESET ROLE', read);
});

sameAsDirect('SET SESSION AUTHORIZATION holds for that client alone', async ({ connect, endpoint }) => {
  const { user, password } = endpoint.login;
  const [first, second] = [await connect({ user, password }), await connect({ user, password })];
  await first.ok('SET log_min_duration_statement = 99999', 'SET SESSION AUTHORIZATION alice', 'SET ROLE clerk');
  for (let round = 0; round < 2; round++) {
    expect(await second.value("SELECT session_user || ' ' || current_user")).toBe(`${user} ${user}`);
    expect(await first.value("SELECT session_user || ' ' || current_user")).toBe('alice clerk');
  }
  expect((await first.ok('DISCARD ALL', 'SELECT current_user')).column).toEqual([user]);
});

sameAsDirect('changes are reported to their client only', async ({ a, b, switchServer }) => {
  expect((await a.ok("SET TimeZone = 'asia/tokyo'")).reported).toEqual({ TimeZone: 'Asia/Tokyo' });
  expect((await b.ok('SELECT 1')).reported).toEqual({});
  await switchServer();
  expect((await a.ok('SELECT 1')).reported).toEqual({});
  expect((await a.ok('BEGIN', 'SET LOCAL DateStyle = German', 'COMMIT')).reported).toEqual({ DateStyle: 'ISO, MDY' });
  expect((await a.ok('RESET TimeZone')).reported).toEqual({ TimeZone: 'UTC' });
});

sameAsDirect('standard_conforming_strings decides where a string ends', async ({ a, b, switchServer }) => {
  const sql = "SELECT 'a\\' -- ', name FROM items WHERE id = 1";
  await a.ok('SET standard_conforming_strings = off', 'SET escape_string_warning = off', "SET app.dir = 'c:\\\\'");
  await switchServer();
  expect((await b.ok(sql)).rows).toEqual([['a\\']]);
  expect((await a.ok(sql)).rows).toEqual([["a' -- ", 'item 1']]);
  expect(await a.value('SHOW app.dir')).toBe('c:\\');
});

sameAsDirect('a LATIN1 client and a UTF8 client share connections', async ({ a, b, switchServer }) => {
  const latin1 = (sql: string) => a.query(Buffer.from(sql, 'latin1'));
  await a.ok("SET NAMES 'LATIN1'");
  await latin1("UPDATE items SET name = 'é' WHERE id = 1; SET app.word = 'à'");
  await switchServer();
  expect(await b.value('SELECT name FROM items WHERE id = 1')).toBe('é');
  expect(await a.value('SELECT name FROM items WHERE id = 1')).toBe('\\xe9');
  expect((await latin1("SELECT id FROM items WHERE id = 1 AND name = 'é'")).column).toEqual(['1']);
  expect(await a.value('SHOW app.word')).toBe('\\xe0');
});

sameAsDirect('a backslash byte inside a Shift JIS character escapes nothing', async ({ connect }) => {
  const client = await connect({ client_encoding: 'SJIS' });
  const sql = Buffer.from("SELECT length(E'\x95\x5c'), name FROM items WHERE id = 2 -- '", 'latin1');
  for (let round = 0; round < 3; round++) expect((await client.query(sql)).rows).toEqual([['1', 'item 2']]);
});
