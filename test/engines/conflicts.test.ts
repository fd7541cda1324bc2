import { beforeAll, describe, expect, test } from 'vitest';
import { ClaimSet } from '../../src/engines/duckdb/conflicts/claim-set.js';
import type { Claim } from '../../src/engines/duckdb/conflicts/claims.js';
import * as m from '../support/messages.js';
import type { WireClient } from '../support/wire-client.js';
import { useEmbedded } from './embedded.js';

const embedded = useEmbedded();
let a: WireClient;
let b: WireClient;
let c: WireClient;

const UUID = '0000000a-0000-0000-0000-00000000000';
const ADD = 'update t set n = n + 1 where id = 1';
const ADD_AND_READ = 'update t set n = n + 10 where id = 1 returning n';

beforeAll(async () => {
  [a, b, c] = [await embedded.connect(), await embedded.connect(), await embedded.connect()];
  await a.ok(`
    create table parent (id int primary key); insert into parent values (1);
    create table t (id int primary key, n int, u text unique, x uuid, e int, p int references parent, l int[],
      s struct(a int), sl struct(a int[]), m map(int, int), v variant, "Odd name" int);
    create index on_x on t (x, "Odd name"); create index on_e on t ((e + 1));
    insert into t (id, n, u, x) values (1, 0, 'a', '${UUID}1'), (2, 0, 'b', '${UUID}2');
    create table plain (id int primary key, n int, x int); create index on_plain on plain (x);
    create table İŞ (id int primary key, n int); create table ΟΔΟΣ (id int primary key, n int);
    insert into İŞ values (1, 0); insert into ΟΔΟΣ values (1, 0);
    create table checked (id int primary key, n int, cap int, check (cap > id));
    create table watched (id int primary key, n int); create table log (n int); create table source (n int);
    insert into plain values (1, 0, 0); insert into checked values (1, 0, 9); insert into watched values (1, 0);
    create trigger logs after update on watched for each statement insert into log values (1);
    create trigger counts after insert on source for each statement update t set n = n + 1`);
  await b.ok('prepare add as update t set n = n + 1 where id = $1');
});

/** How `second` ends in a transaction that overlaps an open one that has run `first`. */
async function overlap(first: string, second: string, parameters: string[] = []) {
  await Promise.all([a.ok(`begin; ${first}`), b.ok('begin; select 1')]);
  const { code } = await b.extended(second, parameters);
  await Promise.all([a.ok('rollback'), b.ok('rollback')]);
  return code;
}

/** Starts a statement, and gives it the time to reach its wait. */
async function start(client: WireClient, sql: string) {
  const reply = client.query(sql);
  await c.ok('select 1', 'select 1', 'select 1');
  return { reply };
}

const upsert = (table: string, rest: string) =>
  `insert into ${table} (id, n) values (1, 5) on conflict (id) do update set ${rest}`;
const merge = (table: string, action: string) =>
  `merge into ${table} using (select 1 as k) on id = k when matched then ${action}`;

describe('a write fails beside an update of its row, and beside a delete', () => {
  const assignments = ['n = 5', 's = {a: 1}', 'id = 1', "u = 'z'", 'x = null', 'e = 1', 'p = 1', 'l = [1]'];
  assignments.push('sl = {a: [1]}', 'm = map {1: 1}', 'v = 1', '"ODD name" = 1', '(n, l) = (5, [1])');
  test.each([
    ...assignments.map((set) => ['t', `update t set ${set} where id = 1`]),
    ['t', ADD_AND_READ],
    ['t', 'update `t` set n = 5, `l` = [1] where id = 1'],
    ['t', 'update public."T" as z set n = n is distinct from 1, l = [1] from parent where z.id = parent.id'],
    ...['n = 5', 'l = [1]', 'n = 5 returning n'].flatMap((set) => [
      ['t', upsert('t', set)],
      ['t', merge('t', `update set ${set}`)],
    ]),
    ['t', merge('t', 'update set n = case when k = 1 then 5 end, l = [1] when not matched then do nothing')],
    ['t', merge('t', 'delete')],
    ['t', 'delete from t where id = 1'],
    ['t', 'truncate log, t'],
    ['t', 'insert overwrite t (id) values (3)'],
    ['t', `with w as (${ADD}) select 1`],
    ['t', `with w as (${ADD_AND_READ}) select * from w`],
    ['t', `explain analyze ${ADD}`],
    ['t', 'execute add(1)'],
    ['t', 'insert into source values (1)'],
    ['plain', 'insert or replace into plain (id, n) values (1, 5)'],
    ['plain', 'insert or replace into plain values (1, 5, 5)'],
    ['plain', 'insert or replace into plain by name select 1 as id, 5 as n'],
    ['plain', 'merge into plain using (select 1 as id, 5 as n, 5 as x) s using (id) when matched then update'],
    ['İŞ', 'update İŞ set n = 5'],
    ['ΟΔΟΣ', 'update "ΟΔΟΣ" set n = 5 returning n'],
    ['checked', 'update checked set n = 5'],
    ['checked', upsert('checked', 'n = 5')],
    ['checked', merge('checked', 'update set n = 5')],
    ['watched', 'update watched set n = 5'],
  ])('%s: %s', async (table, sql) => {
    const update = `update ${table} set n = 7${table === 't' ? ', s = {a: 7}' : ''} where id = 1`;
    expect(await overlap(update, sql)).toBe('40001');
    expect(await overlap(`delete from ${table} where id = 1`, sql)).toBe('40001');
  });
});

test.each([
  [ADD, 'update t set n = 5 where n = 0 and id > 1'],
  [ADD_AND_READ, 'update t set l = [1] where id > 1'],
  [ADD_AND_READ, 'update t set n = 5 where id = 2'],
  [ADD_AND_READ, 'update t z set n = 5 where (z.id = $1 and n >= 0)', '2'],
  [ADD, 'delete from t where "t"."id" in ($1)', '2'],
  [ADD, 'insert into t (n, id) values (0, $1) on conflict (id) do update set n = 5 returning n', '2'],
  [ADD, 'insert into t (id) values (3) returning id'],
  [ADD, `explain ${ADD_AND_READ}`],
  [ADD, 'delete from plain'],
  [ADD, 'create table if not exists t (id int)'],
  ["update t set n = 5 where u = 'a'", 'delete from t where u = $1', 'b'],
  [`update t set n = 5 where x = '${UUID}1'`, 'delete from t where x = $1', `${UUID}2`],
])('`%s` does not hinder `%s`', async (first, second, ...parameters) => {
  expect(await overlap(first, second, parameters)).toBeUndefined();
});

test.each([
  'id = 2 or id = 1',
  'not id = 2',
  'id = 2 - 1',
  "id = '01'",
  'id = 1.0',
  'case when false and id = 2 and true then false else true end',
  '(select count(*) = 1 from t where true and id = 2)',
  `x = '${UUID.toUpperCase()}1'`,
  "u = E'\\x61'",
])('WHERE %s is not taken for another row', async (condition) => {
  const first = `${ADD} and u = 'a' and x = '${UUID}1'`;
  expect(await overlap(first, `delete from t where ${condition}`)).toBe('40001');
});

test('a transaction fails on what was committed after its snapshot, but not on what was rolled back', async () => {
  await b.ok('begin; select * from t');
  await a.ok(`begin; ${ADD}; rollback`, 'update t set n = n + 1 where id = 2');
  await b.ok(ADD_AND_READ);
  expect(await b.error('delete from t where id = 2')).toBe('40001');
  await b.ok('rollback');
});

test.each([
  [ADD, ADD_AND_READ],
  [ADD_AND_READ, ADD],
  [ADD, `begin; ${ADD_AND_READ}; commit`],
])('after `%s`, `%s` waits its turn', async (first, second) => {
  await a.ok('update t set n = 0', `begin; ${first}`);
  const { reply } = await start(b, second);
  await a.ok('commit');
  expect((await reply).code).toBeUndefined();
  expect(await a.value('select n from t where id = 1')).toBe('11');
});

test('statements of both ways that are sent at once all take effect', async () => {
  await a.ok('update t set n = 0');
  for (let round = 0; round < 5; round++) await Promise.all([a.ok(ADD), b.ok(ADD_AND_READ)]);
  expect(await a.value('select n from t where id = 1')).toBe('55');
});

test('a wait ends with a cancel, a timeout, the end of its patience or that of the other client', async () => {
  const holder = await embedded.connect();
  await holder.ok(`begin; ${ADD}`);
  const cancelled = await start(b, ADD_AND_READ);
  await b.cancel();
  expect((await cancelled.reply).code).toBe('57014');
  expect(await b.error(`set lock_timeout = 5; ${ADD_AND_READ}`)).toBe('55P03');
  expect(await b.error(ADD_AND_READ)).toBe('40001');
  const { reply } = await start(b, ADD_AND_READ);
  await holder.end();
  expect((await reply).code).toBeUndefined();
});

test('the way of an update follows the indexes as they come and go', async () => {
  await a.ok('create table d (id int, n int, x int); insert into d values (1, 0, 0)');
  expect(await overlap('delete from d', 'update d set x = 1')).toBe('40001');
  await a.ok('create index on_d on d (x)');
  expect(await overlap('update d set n = 1', 'update d set x = 1')).toBe('40001');
  await a.ok('drop index on_d');
  expect(await overlap('delete from d', 'update d set x = 1')).toBe('40001');
});

test('temporary tables of one name are not the same table', async () => {
  for (const client of [a, b]) await client.ok('create temp table own as select 0 as n');
  expect(await overlap('update own set n = 1', 'delete from own')).toBeUndefined();
});

test('a write in a WITH is committed before its first row is sent', async () => {
  await a.ok('create table many as select 0 as n from range(5000)');
  const sql = 'with w as (update many set n = 1 returning n) select * from w, range(200)';
  const reply = await a.ask(m.parse('', sql), m.bind(), m.execute('', 1), m.SYNC);
  expect(reply.rows).toHaveLength(1);
  expect(await b.value('select sum(n) from many')).toBe('5000');
});

test('too many claims widen, and none is forgotten', () => {
  const claim = (table: string, way: Claim['way'], id: number): Claim => ({
    table,
    way,
    key: new Map([['id', `${id}`]]),
  });
  const set = new ClaimSet();
  const clashes = (table: string, id: number) => set.clash([claim(table, 'by deleting', id)]) !== undefined;
  for (let id = 0; id < 1000; id++) set.add(claim('t', 'in place', id));
  expect([clashes('t', 0), clashes('t', -1)]).toEqual([true, false]);
  set.add(claim('t', 'in place', 1000));
  expect([clashes('t', 0), clashes('t', -1), clashes('other', 0)]).toEqual([true, true, false]);
  for (let id = 0; id < 1000; id++) set.add(claim(`t${id}`, 'in place', id));
  expect(clashes('other', 0)).toBe(true);
});
