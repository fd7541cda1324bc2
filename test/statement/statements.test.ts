import { expect, test } from 'vitest';
import {
  customSettingNames,
  hasRelativeTime,
  setConfigParameters,
  signalledPid,
} from '../../src/postgres/dialect/texts.js';
import { namesOf, read, statementOf } from './support.js';

test.each([
  ['(SELECT 1) UNION TABLE a', 'SELECT', ['a'], []],
  ['WITH a AS (TABLE a), b AS (TABLE a) SELECT FROM b, s.b x FOR UPDATE OF x', 'SELECT', ['a', 's.b'], []],
  ['WITH gone AS (DELETE FROM a RETURNING *) TABLE gone', 'DELETE', [], ['a']],
  ['WITH x AS (TABLE b) INSERT INTO a TABLE x', 'INSERT', ['b'], ['a']],
  ['UPDATE "A" SET n = (SELECT 1 FROM c) FROM B', 'UPDATE', ['b', 'c'], ['A']],
  ['MERGE INTO a USING b ON true WHEN MATCHED THEN DELETE', 'MERGE', ['b'], ['a']],
  ['SELECT FROM a WHERE n IN (1, 2, 3, 4, (SELECT n FROM b))', 'SELECT', ['a', 'b'], []],
  ['INSERT INTO a VALUES (1), (2), (3), ((TABLE b))', 'INSERT', ['b'], ['a']],
  ['COPY a FROM STDIN', 'INSERT', [], ['a']],
  ['COPY (TABLE a) TO STDOUT', 'SELECT', ['a'], []],
  ['CREATE TABLE a AS TABLE b', 'INSERT', ['b'], ['a']],
  ['SELECT * INTO a FROM b', 'INSERT', ['b'], ['a']],
  ['INSERT OVERWRITE TABLE a SELECT * FROM b', 'INSERT', ['b'], ['a']],
  ['DECLARE c CURSOR FOR TABLE a', 'SELECT', ['a'], []],
  ['EXPLAIN ANALYZE DELETE FROM a', 'DELETE', [], ['a']],
  ['EXPLAIN (ANALYZE off) DELETE FROM a', undefined, [], ['a']],
  ['CREATE TABLE a (n int GENERATED ALWAYS AS IDENTITY)', undefined, [], []],
  ['INSERT OR REPLACE INTO a FROM b x, c JOIN d USING (n)', 'INSERT', ['b', 'c', 'd'], ['a']],
])('%s is governed as %s', async (sql, command, reads, writes) => {
  const { governedAs, usage } = await statementOf(sql);
  expect([governedAs, namesOf(usage.reads), namesOf(usage.writes)]).toEqual([command, reads, writes]);
});

test.each([
  ['START TRANSACTION READ ONLY', { kind: 'begin', deferrable: true }],
  ['BEGIN READ WRITE', { kind: 'begin', deferrable: false }],
  ['BEGIN ISOLATION LEVEL SERIALIZABLE', { kind: 'begin', deferrable: false }],
  ['END AND CHAIN', { kind: 'commit', chain: true }],
  ['ABORT', { kind: 'rollback', chain: false }],
  ['ROLLBACK TO a', { kind: 'other-transaction' }],
  ["PREPARE TRANSACTION 'a'", { kind: 'other-transaction' }],
  ["SET TIME ZONE 'UTC'", { kind: 'set', names: ['timezone'], toDefault: false }],
  ['RESET App."Tenant"', { kind: 'set', names: ['app.tenant'], toDefault: true }],
  ['SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY', { kind: 'set', names: ['default_transaction_read_only'] }],
  ['SET LOCAL work_mem = 64', { kind: 'plain' }],
  ['RESET ALL', { kind: 'reset-all' }],
  ['DISCARD ALL', { kind: 'discard-all' }],
  ['PREPARE "P" (int) AS DELETE FROM a', { kind: 'prepare', name: 'P', inner: { governedAs: 'DELETE' } }],
  ['EXECUTE P (1)', { kind: 'execute', name: 'p' }],
  ['DEALLOCATE ALL', { kind: 'deallocate', name: undefined }],
  ['EXPLAIN (FORMAT JSON, ANALYZE) SELECT 1', { kind: 'explain', analyze: true, asText: false }],
  ['EXPLAIN COMMIT', { kind: 'explain', inner: { action: { kind: 'plain' } } }],
  ['COPY a FROM STDIN', { kind: 'copy-in' }],
  ["COPY a FROM 'file'", { kind: 'plain' }],
  ["CALL hg_create_query_queue('q')", { kind: 'gateway' }],
  ['SELECT * FROM hologres.hg_query_log', { kind: 'gateway' }],
  ['SHOW hg_computing_resource', { kind: 'gateway' }],
  ['SET hg_app.tenant = 1', { kind: 'set' }],
  ["SELECT 'hg_stat_activity' FROM public.hg_stat_activity", { kind: 'plain' }],
  ['SELECT pg_terminate_backend($2::int)', { kind: 'signal', parameter: 2, terminate: true }],
  ['SELECT pg_cancel_backend(pid) FROM pg_stat_activity', { kind: 'plain' }],
])('the session knows what to do about %s', async (sql, action) => {
  expect((await statementOf(sql)).action).toMatchObject(action);
});

test.each([
  ['CREATE UNIQUE INDEX ON a (n)', { commandTag: 'CREATE INDEX', changesCatalog: true, changesAccess: false }],
  ['CREATE TEMP TABLE a ()', { commandTag: 'CREATE TABLE', changesCatalog: false }],
  ['ALTER USER ada NOLOGIN', { commandTag: 'ALTER ROLE', changesAccess: true }],
  ['REVOKE CONNECT ON DATABASE d FROM ada', { changesAccess: true }],
  ['DROP DATABASE IF EXISTS "D"', { needsDatabaseIdle: 'D' }],
  ["CREATE DATABASE d TEMPLATE = 'e'", { needsDatabaseIdle: 'e' }],
  ['ALTER DATABASE d SET work_mem = 64', { needsDatabaseIdle: undefined }],
])('%s has its effects noted', async (sql, effects) => {
  expect(await statementOf(sql)).toMatchObject(effects);
});

test('custom settings are found in SET, set_config and DO', async () => {
  const text = await read(`SET A.b = 1; SELECT set_config('c.d', 'x.y', false), set_config($2, '', false);
    DO $$ BEGIN EXECUTE 'SET e.f = 1'; UPDATE t SET g.h = 1; END $$; SET work_mem = 64`);
  expect(customSettingNames(text)).toEqual(['a.b', 'c.d', 'e.f']);
  expect(setConfigParameters(text.shape.statements[1])).toEqual([2]);
});

test('the process id of a signal comes from the text, not from its shape', async () => {
  const pidOf = async (pid: string) => signalledPid(await read(`SELECT pg_cancel_backend(${pid})`));
  expect([await pidOf('7'), await pidOf('8'), await pidOf("'9'"), await pidOf('$1')]).toEqual([7, 8, 9, undefined]);
});

test.each([
  ["'now'", true],
  ["' Tomorrow 10:00'", true],
  ["E'\\x6eow'", true],
  ["'[yesterday,)'", true],
  ["'snow', now(), today", false],
])('%s has a relative time: %s', async (value, expected) => {
  expect(hasRelativeTime(await read(`SELECT ${value}`))).toBe(expected);
});
