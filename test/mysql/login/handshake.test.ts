import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { IMPLEMENTED } from '../../../src/mysql/login/greeting.js';
import { responseHead, responsePayload } from '../../../src/mysql/login/login-request.js';
import { Capability, Status } from '../../../src/mysql/protocol/codes.js';
import { decodeError } from '../../../src/mysql/protocol/errors.js';
import { packets } from '../../../src/mysql/protocol/fields.js';
import { Seats } from '../../../src/wire/seats.js';
import { openDoor as openPostgresDoor } from '../../login/door.js';
import { attempt as attemptPostgres, certificate, offering } from '../../login/support.js';
import { IS_MARIADB } from '../../support/mysql-server.js';
import { eventually } from '../../support/wait.js';
import { openDoor, URL_PROPERTY } from './door.js';
import {
  attempt,
  createUser,
  greetingOf,
  knock,
  NATIVE,
  ownConnectionHasTls,
  PLUGINS,
  rawClient,
  TLS,
  tapInto,
  useServer,
} from './support.js';

const server = useServer();
const CERTIFICATE = offering(certificate());
const RESPONSE = responsePayload({
  capabilities: IMPLEMENTED & ~Capability.Ssl,
  collation: 45,
  user: Buffer.from('admin'),
  proof: Buffer.alloc(20, 1),
  database: Buffer.from('app'),
  plugin: NATIVE,
  programName: Buffer.from('raw'),
});

test("the greeting is the server's, less what the gateway does not implement", async () => {
  const { version, collation, status, plugin, capabilities } = await greetingOf(server());
  const door = await openDoor(server());
  const expected = { version, collation, status, plugin, capabilities: capabilities & IMPLEMENTED & ~Capability.Ssl };
  expect(await greetingOf(door)).toMatchObject({ ...expected, pid: 1 });
  await door.reload(CERTIFICATE);
  expect((await greetingOf(door)).capabilities).toBe(expected.capabilities | Capability.Ssl);
});

test('the identity has what the client asked for and what the server is like', async () => {
  const door = await openDoor(server(), { 'openlookeng.admins': 'boss' });
  await door.query('DO 1', [], { charset: 'GBK_CHINESE_CI', connectAttributes: { program_name: '报表' } });
  expect(door.identity).toMatchObject({ isAdmin: true, programName: '报表', collation: 28, charset: 'gbk' });
  const [{ mode, most, version }] = await server().query(
    'SELECT @@GLOBAL.sql_mode AS mode, @@max_connections AS most, @@version AS version',
  );
  expect(door.identity.server).toEqual({
    isMariaDb: IS_MARIADB,
    version: Number(
      version
        .match(/\d+/g)
        .slice(0, 3)
        .reduce((all: string, part: string) => all + part.padStart(2, '0')),
    ),
    sqlMode: mode,
    status: Status.Autocommit,
    statusAfterReset: Status.Autocommit,
    maxConnections: most,
  });
  for (const user of ['boss', 'clerk']) await knock(door, await createUser(server(), { user }));
  expect(door.seen.identities.slice(1).map(({ isAdmin }) => isAdmin)).toEqual([true, false]);
});

test('global settings reach the status flags, and do not freeze the lookups', async () => {
  const admin = await server().connect();
  await admin.query("SET GLOBAL autocommit = 0, GLOBAL sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'");
  onTestFinished(async () => {
    await admin.query('SET GLOBAL autocommit = 1, GLOBAL sql_mode = DEFAULT');
    await admin.end();
  });
  const door = await openDoor(server());
  await door.query('DO 1');
  expect(door.identity.server.status).toBe(Status.NoBackslashEscapes | (IS_MARIADB ? Status.AnsiQuotes : 0));
  expect(await knock(door, await createUser(server()))).toBe('ok');
  expect(await door.listener.catalogQuery('init_warehouse', 'SELECT ?', ["\\'"])).toEqual([["\\'"]]);
});

test.each(['UTF8MB4_BIN', 'LATIN1_SWEDISH_CI'])('names beyond ASCII work in %s', async (charset) => {
  await server().query('CREATE DATABASE IF NOT EXISTS `größe`');
  const door = await openDoor(server());
  const sql = 'SELECT DATABASE() AS db, @@collation_connection AS collation';
  const [row] = await door.query(sql, [], { charset, database: 'größe' });
  expect(row).toEqual({ db: 'größe', collation: charset.toLowerCase() });
});

test.each([[['FOUND_ROWS'], 1] as const, [['-FOUND_ROWS'], 0] as const])(
  '%j reaches the server',
  async (flags, rows) => {
    const client = await (await openDoor(server())).connect({ flags: [...flags] });
    await client.query('CREATE TEMPORARY TABLE t SELECT 1 AS n');
    expect((await client.query('UPDATE t SET n = 1'))[0]).toMatchObject({ affectedRows: rows });
  },
);

test('db@warehouse picks a warehouse of this protocol', async () => {
  const door = await openDoor(server(), {
    [URL_PROPERTY]: 'duckdb:unused',
    'warehouse.first.url': server().url(),
    'warehouse.second.url': server().url(),
    port: 7001,
  });
  for (const [name, warehouse, database] of [
    ['app', 'first', 'app'],
    ['', 'first', ''],
    ['app@second', 'second', 'app'],
    ['@second', 'second', ''],
  ]) {
    expect(await door.query('SELECT DATABASE() AS db', [], { database: name })).toEqual([{ db: database || null }]);
    expect(door.identity).toMatchObject({ warehouse, database });
  }
  expect(await knock(door, { database: 'app@third' })).toMatch(/^1049 .*there is no warehouse 'third'/);
  expect(await knock(door, { database: '@init_warehouse' })).toMatch(/takes PostgreSQL clients, on port 7001/);
  expect(await knock(door, { database: 'x'.repeat(65) })).toMatch(/^1102 /);
});

test('the PostgreSQL listener hands out no MySQL warehouse', async () => {
  const refusal = '0A000 warehouse "init_warehouse" takes MySQL clients, on port 6033';
  const alone = await openPostgresDoor(undefined, { [URL_PROPERTY]: server().url() });
  expect(await attemptPostgres(alone)).toBe(refusal);
  const mixed = await openPostgresDoor(undefined, { [URL_PROPERTY]: server().url(), 'warehouse.e.url': 'duckdb:e' });
  expect(await attemptPostgres(mixed, { database: 'sluice@init_warehouse' })).toBe(refusal);
  await (await mixed.connect()).end();
  expect(mixed.seen.logins).toMatchObject([{ warehouse: 'e' }]);
});

test.each(PLUGINS)('COM_CHANGE_USER is a new login (%s), in the warehouse that was chosen', async (plugin) => {
  const account = await createUser(server(), { plugin });
  const door = await openDoor(server(), { ...CERTIFICATE, 'warehouse.second.url': server().url() });
  for (const transport of [{}, TLS]) {
    const client = await door.connect({ database: 'app@second', ...transport });
    await client.changeUser({ ...account, database: 'app' });
    expect((await client.query('SELECT CURRENT_USER() AS name'))[0]).toEqual([{ name: `${account.user}@%` }]);
    expect(door.identity).toMatchObject({ warehouse: 'second', isAdmin: false });
    await expect(client.changeUser({ user: 'admin', password: 'wrong' })).rejects.toMatchObject({ errno: 1045 });
  }
});

test.runIf(!IS_MARIADB)('COM_CHANGE_USER takes a collation above 255', async () => {
  const client = await (await openDoor(server())).connect();
  await client.changeUser({ charset: 'UTF8MB4_0900_BIN' });
  expect((await client.query('SELECT @@collation_connection AS name'))[0]).toEqual([{ name: 'utf8mb4_0900_bin' }]);
});

test('tls.required refuses a client without TLS', async () => {
  const door = await openDoor(server(), { ...CERTIFICATE, 'tls.required': true });
  expect(await knock(door)).toMatch(/^3159 /);
  expect(await attempt(door, TLS)).toBe('admin@%');
});

test('sslmode=require refuses a server without TLS', async () => {
  const door = await openDoor(server(), { [URL_PROPERTY]: `${server().url()}?sslmode=require` });
  expect(await attempt(door)).toMatch(/^1429 .*does not offer TLS/);
  await expect(ownConnectionHasTls(`${server().url()}?sslmode=require`)).rejects.toThrow('secure connection');
});

test("the gateway's own connections break no handshake off, which would count towards max_connect_errors", async () => {
  const tap = await tapInto(server());
  expect(await ownConnectionHasTls(tap.url())).toBe(false);
  expect(tap.lastReplies).toHaveLength(1);
});

test.each([
  ['an empty packet', packets(Buffer.alloc(0), 1), 1043],
  ['a response cut short', packets(RESPONSE.subarray(0, 40), 1), 1043],
  ['a wrong sequence number', packets(RESPONSE, 0), 1156],
  ['a huge packet', Buffer.of(0xff, 0xff, 0xff, 1), 1153],
  ['the protocol of 3.20', packets(Buffer.from('\x05\0\0\0\0admin\0'), 1), 1251],
  ['TLS that was not offered', packets(responseHead(IMPLEMENTED, 45), 1), 1043],
  ['UTF-16', packets(Buffer.from(RESPONSE).fill(54, 8, 9), 1), 1231],
  ['silence', Buffer.alloc(0), 1159],
])('%s gets an error and ends one connection', async (_, bytes, code) => {
  const door = await openDoor(server());
  await knock(door);
  if (code === 1159) await door.reload({ 'login-timeout': '200ms' });
  const { exchange } = (await greetingOf(door)).client;
  exchange.send(bytes);
  expect(decodeError(await exchange.take((await exchange.take(4)).readUIntLE(0, 3))).code).toBe(code);
  await expect(exchange.take(1)).rejects.toThrow('closed');
  await door.reload();
  expect(await knock(door)).toBe('ok');
});

test('no damaged response logs in or harms the listener', async () => {
  const door = await openDoor(server(), CERTIFICATE);
  const damage = fc.array(fc.tuple(fc.nat(RESPONSE.length - 1), fc.nat(255)), { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(damage, fc.uint8Array({ maxLength: 40 }), async (changes, answer) => {
    const response = Buffer.from(RESPONSE);
    for (const [at, byte] of changes) response[at] = byte;
    const { exchange } = (await greetingOf(door)).client;
    exchange.send(Buffer.concat([packets(response, 1), ...[3, 5, 7].map((n) => packets(Buffer.from(answer), n))]));
    await expect(exchange.take(1 << 20)).rejects.toThrow();
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
  expect(door.seen.logins).toEqual([]);
  expect(await knock(door)).toBe('ok');
});

test('max-clients counts the clients of every listener that shares the seats', async () => {
  const seats = new Seats(() => 1);
  const [first, second] = [await openDoor(server(), {}, seats), await openDoor(server(), {}, seats)];
  const client = await first.connect();
  const { code, message } = decodeError(await (await rawClient(second)).next());
  expect(`${code} ${message}`).toMatch(/^1040 Too many connections/);
  await client.end();
  await eventually(() => knock(second), 'ok');
  second.listener.stopAccepting();
  await eventually(async () => (await knock(second)).slice(0, 4), '1053');
});

test('catalogQuery binds text, keeps its connection, and outlives errors and a KILL', async () => {
  const { listener } = await openDoor(server());
  const ask = (sql: string, ...values: string[]) => listener.catalogQuery('init_warehouse', sql, values);
  const text = "?'\\\0😀";
  expect(await ask("SELECT '?', ? AS `?`, NULL /* ? */, ?", text, '')).toEqual([['?', text, null, '']]);
  const id = async () => Number((await ask('SELECT CONNECTION_ID()'))[0]?.[0]);
  const first = await id();
  await expect(ask('SELECT * FROM app.missing')).rejects.toMatchObject({ code: 1146 });
  await expect(ask('SELECT 1; SELECT 2')).rejects.toMatchObject({ code: 1064 });
  expect(await id()).toBe(first);
  await server().query(`KILL ${first}`);
  const second = await id();
  await listener.releaseDatabase('init_warehouse', undefined);
  expect(new Set([first, second, await id()]).size).toBe(3);
});

test('catalogQuery has a time limit', async () => {
  const door = await openDoor(server());
  const ask = (sql: string) => door.listener.catalogQuery('init_warehouse', sql, []);
  await ask('SELECT 1');
  await door.reload({ 'pool.connect-timeout': '200ms' });
  await expect(ask('SELECT SLEEP(5)')).rejects.toThrow('no answer within');
  await door.reload();
  expect(await ask('SELECT 1')).toEqual([['1']]);
});
