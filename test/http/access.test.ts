import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { deriveKeys } from '../../src/accounts/scram.js';
import { plainSecret } from '../../src/accounts/secret.js';
import { ROUTES, type RouteName } from '../../src/http/api/contract/index.js';
import { makeCertificate } from '../support/certificate.js';
import { type Gateway, startGateway } from '../support/gateway.js';
import { type Postgres, startPostgres } from '../support/postgres.js';
import { scratch } from '../support/scratch.js';
import { eventually } from '../support/wait.js';
import { type Account, Visitor } from './support.js';

const HBA = 'host all all 127.0.0.9/32 reject\nhostnossl all careful all reject\nhost all all all scram-sha-256\n';
const NO_CHANGE = { body: { calls: [{ procedure: 'hg_clear_query_queue', arguments: ['default_queue'] }] } };

const { dir } = scratch();
const configFile = join(dir, 'sluice.properties');
const { certFile, keyFile } = makeCertificate(dir);
const ca = readFileSync(certFile);
let server: Postgres;
let gateway: Gateway;
let stranger: Visitor;

function writeConfig(lines: readonly string[]): void {
  const usual = ['auth.hba-file=hba.conf', `tls.cert-file=${certFile}`, `tls.key-file=${keyFile}`];
  writeFileSync(configFile, [...usual, ...lines].join('\n'));
}

async function reloadWith(...lines: string[]): Promise<void> {
  const reloads = () => gateway.output.split('reloaded the configuration').length;
  const before = reloads();
  writeConfig(lines);
  gateway.reload();
  await eventually(reloads, before + 1);
}

async function newUser(user: string): Promise<Account> {
  await server.query(`CREATE USER ${user} PASSWORD '${user}-sécret'`);
  return { user, password: `${user}-sécret` };
}

beforeAll(async () => {
  writeFileSync(join(dir, 'hba.conf'), HBA);
  writeConfig([]);
  server = await startPostgres();
  gateway = await startGateway({ backend: server, configFile });
  stranger = new Visitor(gateway);
});
afterEach(() => gateway.assertSound());
afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));

test('every route but logging in and out needs an account', async () => {
  const open: string[] = [];
  for (const name of Object.keys(ROUTES) as RouteName[]) {
    const params = { id: '1', digest: '1', pid: 1 };
    if ((await stranger.status(name, { params } as never)) !== 401) open.push(name);
  }
  expect(open).toEqual(['POST /api/session', 'DELETE /api/session']);
  expect((await stranger.ask('GET /api/queues')).headers['www-authenticate']).toMatch(/^Basic /);
  const page = stranger.with({ headers: { 'x-requested-with': 'sluice' } });
  expect((await page.ask('GET /api/queues')).headers).not.toHaveProperty('www-authenticate');
});

test('the six headers are on every response, and follow a reload', async () => {
  const expected = {
    'content-security-policy': "default-src 'self'",
    'referrer-policy': 'strict-origin-when-cross-origin',
    'x-content-type-options': 'nosniff',
    'x-frame-options': 'deny',
    'x-permitted-cross-domain-policies': 'master-only',
    'x-xss-protection': '1; mode=block',
  };
  await reloadWith("http-header.content-security-policy=default-src 'self'");
  const paths = [
    '/',
    '/healthz',
    '/metrics',
    '/none',
    '/assets/../../cli/main.js',
    '/api/queues',
    '/api/none',
    '/api/queries/%zz',
  ];
  for (const visitor of [stranger, stranger.basic(gateway.login).with({ ca })]) {
    for (const path of paths) expect((await visitor.send('GET', path)).headers, path).toMatchObject(expected);
  }
  expect((await stranger.send('GET', '/assets/../../cli/main.js')).status).toBe(404);
  expect(await stranger.send('POST', '/metrics')).toMatchObject({ status: 405, headers: expected });
  const socket = connect(gateway.httpPort, gateway.host);
  await once(socket, 'connect');
  socket.write('this is not HTTP\r\n\r\n');
  expect(await text(socket)).toMatch(/^HTTP\/1.1 400 .*x-frame-options: deny/s);
});

test('a bad request names its field, and has a stack trace only on demand', async () => {
  const admin = await stranger.logIn(gateway.login);
  const fieldOf = async (method: string, path: string, body?: string) => {
    const answer = await admin.send(method, path, body);
    const { field, stack } = JSON.parse(answer.text).error;
    expect(stack).toBeUndefined();
    return `${answer.status} ${field}`;
  };
  expect(await fieldOf('GET', '/api/queries?limit=0')).toBe('400 limit');
  expect(await fieldOf('GET', '/api/queries?digest=abc')).toBe('400 digest');
  expect(await fieldOf('GET', '/api/queries?usr=bob')).toBe('400 usr');
  expect(await fieldOf('GET', '/api/queries?before=x')).toBe('400 before');
  expect(await fieldOf('GET', '/api/queries/x')).toBe('400 id');
  expect(await fieldOf('GET', '/api/queues?warehouse=none')).toBe('404 warehouse');
  expect(await fieldOf('POST', '/api/calls?preview=true', JSON.stringify(NO_CHANGE.body))).toBe('400 preview');
  expect(await fieldOf('POST', '/api/statements', '{"sql":"SELECT \'\\ud800\'"}')).toBe('400 sql');
  expect(
    await fieldOf('POST', '/api/calls', '{"calls":[{"procedure":"hg_create_query_queue","arguments":["\\ud800"]}]}'),
  ).toBe('400 calls.0.arguments.0');
  expect(await fieldOf('POST', '/api/calls', '{')).toBe('400 body');
  expect(await fieldOf('POST', '/api/calls')).toBe('400 body');
  expect(await fieldOf('POST', '/api/calls', '{"calls":[{"procedure":"p","arguments":[null]}]}')).toBe(
    '400 calls.0.arguments.0',
  );
  expect(
    await fieldOf('POST', '/api/calls', '{"calls":[{"procedure":"hg_create_query_queue","arguments":["q","many"]}]}'),
  ).toBe('400 calls.0');
  expect(await fieldOf('POST', '/api/statements', '{"sql":"SELECT 1","database":"none"}')).toBe('400 database');
  expect(await fieldOf('POST', '/api/session', '{"user":"a\\u0000options","password":"b"}')).toBe('400 user');
  await reloadWith('stack-trace-visible=true');
  expect((await admin.refusal('GET /api/queries', { query: { limit: 0 } })).stack).toMatch(/\n +at /);
});

test('another site can use neither the cookie nor Basic credentials', async () => {
  const { user, password } = gateway.login;
  const { headers } = await stranger.ask('POST /api/session', { body: { user, password } });
  expect(headers['set-cookie']?.[0]).toMatch(/; HttpOnly; SameSite=Strict$/);
  const own = `http://${gateway.host}:${gateway.httpPort}`;
  for (const admin of [await stranger.logIn(gateway.login), stranger.basic(gateway.login)]) {
    const status = (sent: Record<string, string>) => admin.with({ headers: sent }).status('POST /api/calls', NO_CHANGE);
    expect(await status({ origin: own })).toBe(200);
    expect(await status({ origin: 'https://proxy.example', 'sec-fetch-site': 'same-origin' })).toBe(200);
    expect(await status({ origin: `http://${gateway.host}:1` })).toBe(403);
    expect(await status({ origin: 'null' })).toBe(403);
    expect(await status({ 'sec-fetch-site': 'same-site' })).toBe(403);
    expect(await status({ 'content-type': 'text/plain' })).toBe(415);
  }
});

test("host rules see the browser's address and its HTTPS, and so does the activity", async () => {
  const careful = await newUser('careful');
  expect((await stranger.basic(careful).refusal('GET /api/session')).message).toContain('no encryption');
  const secure = stranger.with({ ca, from: '127.0.0.5' });
  expect((await secure.ask('POST /api/session', { body: careful })).headers['set-cookie']?.[0]).toContain('; Secure');
  const session = await secure.logIn(careful);
  expect((await session.run("SELECT client_addr, usename FROM hg_stat_activity WHERE state = 'active'")).rows).toEqual([
    ['127.0.0.5', 'careful'],
  ]);
  expect(await session.with({ from: '127.0.0.9' }).status('GET /api/session')).toBe(401);
});

test('an account logs in with more SCRAM iterations than the stock driver takes by default', async () => {
  const { verifier } = await deriveKeys(plainSecret('slow'), 'c2FsdA==', 100_001);
  const { iterations, salt, storedKey, serverKey } = verifier;
  await server.query(`CREATE USER hardened PASSWORD 'SCRAM-SHA-256$${iterations}:${salt}$${storedKey}:${serverKey}'`);
  expect(await stranger.basic({ user: 'hardened', password: 'slow' }).status('GET /api/session')).toBe(200);
});

test('a failed TLS handshake ends only its own connection', async () => {
  const distrustful = stranger.with({ ca: readFileSync(makeCertificate(dir, 'other').certFile) });
  await expect(distrustful.send('GET', '/healthz')).rejects.toThrow('self-signed');
  const socket = connect(gateway.httpPort, gateway.host).on('error', () => {});
  socket.resume().write('\x16 is how a handshake begins');
  await new Promise((resolve) => socket.on('close', resolve));
  expect((await stranger.with({ ca }).send('GET', '/healthz')).status).toBe(200);
});

test('under tls.required only probes and metrics are served without HTTPS', async () => {
  await reloadWith('tls.required=true');
  expect(await stranger.send('GET', '/')).toMatchObject({
    status: 307,
    headers: { location: `https://${gateway.host}:${gateway.httpPort}/` },
  });
  expect(await stranger.basic(gateway.login).status('GET /api/session')).toBe(403);
  expect(await stranger.basic(gateway.login).with({ ca }).status('GET /api/session')).toBe(200);
  expect([await gateway.httpStatus('/healthz'), await gateway.httpStatus('/metrics')]).toEqual([200, 200]);
  await reloadWith();
});

test('only failed logins are limited, and only for their address', async () => {
  const user = await newUser('guessed');
  const there = stranger.with({ from: '127.0.0.6' });
  const session = await there.logIn(user);
  const many = (ask: (index: number) => Promise<number>) =>
    Promise.all(Array.from({ length: 15 }, (_, index) => ask(index)));
  expect(await many(() => there.basic(user).status('GET /api/session'))).toEqual(Array(15).fill(200));
  const guesses = await many((index) =>
    there.basic({ ...user, password: `guess-${index}` }).status('GET /api/session'),
  );
  expect(guesses.toSorted()).toEqual([...Array(10).fill(401), ...Array(5).fill(429)]);
  const { status, headers } = await there.basic(user).ask('GET /api/session');
  expect([status, Number(headers['retry-after']) > 0]).toEqual([429, true]);
  expect(await session.status('GET /api/session')).toBe(200);
  expect(await stranger.basic(user).status('GET /api/session')).toBe(200);
  expect(gateway.output).toMatch(/"user":"guessed".*"address":"127.0.0.6".*HTTP login refused/);
  expect(gateway.output).not.toMatch(/guess-|sécret/);
});

test('a script that repeats an old password is limited, and locks nobody out', async () => {
  const user = await newUser('scripted');
  const there = stranger.with({ from: '127.0.0.7' });
  const statuses: number[] = [];
  while (statuses.length < 12)
    statuses.push(await there.basic({ ...user, password: 'old' }).status('GET /api/session'));
  expect(statuses).toEqual([...Array(10).fill(401), 429, 429]);
  expect(await there.basic(user).status('GET /api/session')).toBe(200);
});

test("a long text in flight and an idle transaction's are listed with their passwords masked", async () => {
  const admin = await stranger.logIn(gateway.login);
  const [holder, waiter] = [await gateway.connect(), await gateway.connect()];
  const lock = `SELECT 'postgres://u:hunter2@db/shop', pg_advisory_xact_lock(1)`;
  await holder.query('BEGIN');
  await holder.query(lock);
  const waiting = waiter.query(`${lock}, '${'x'.repeat(100_000)}'`);
  await eventually(async () => {
    const { queries, idle_transactions } = await admin.ok('GET /api/queries', { query: { status: 'active' } });
    return [queries[0]?.query, idle_transactions[0]?.last_query].map((sql) => sql?.split(',')[0]);
  }, Array(2).fill("SELECT '********'"));
  await Promise.all([holder.end(), waiting]);
  await waiter.end();
});

test.each([
  ['a new password', "ALTER ROLE $ PASSWORD 'other'"],
  ['NOLOGIN', 'ALTER ROLE $ NOLOGIN'],
  ['a connection limit of 0', 'ALTER ROLE $ CONNECTION LIMIT 0'],
  ['a new role', 'GRANT pg_monitor TO $'],
])('%s ends a session', async (title, change) => {
  const account = await newUser(title.toLowerCase().replaceAll(' ', '_'));
  const session = await stranger.logIn(account);
  await server.query(change.replace('$', account.user));
  expect(await session.status('POST /api/statements', { body: { sql: 'SELECT 1' } })).toBe(401);
  expect(await session.status('GET /api/session')).toBe(401);
});

test('openlookeng.admins counts from a reload on, and sessions and results expire', async () => {
  const deputy = await newUser('deputy');
  await reloadWith('openlookeng.admins=deputy', 'console.result-retention=1s');
  const session = await stranger.logIn(deputy);
  await session.ok('POST /api/calls', NO_CHANGE);
  const { id, sql } = await session.run("ALTER ROLE nobody PASSWORD 'hunter2'");
  expect(sql).not.toContain('hunter2');
  await eventually(() => session.status('GET /api/statements/:id', { params: { id } }), 404);
  const older = await stranger.logIn(gateway.login);
  await reloadWith('console.session-timeout=1s');
  expect(await session.status('GET /api/queries')).toBe(401);
  expect(await stranger.basic(deputy).status('POST /api/calls', NO_CHANGE)).toBe(403);
  await eventually(() => older.status('GET /api/session'), 401);
  await reloadWith();
});

test('lock waits show their idle root, which can be disconnected', async () => {
  await server.query('CREATE TABLE counters (id int PRIMARY KEY, n int); INSERT INTO counters VALUES (1, 0)');
  const admin = await stranger.logIn(gateway.login);
  const holder = await gateway.connect();
  await holder.query('BEGIN; SELECT * FROM counters FOR UPDATE');
  const increment = gateway.query('UPDATE counters SET n = n + 1 WHERE id = 1');
  await eventually(async () => (await server.query('SELECT FROM pg_locks WHERE NOT granted')).length, 1);
  const [chain] = (await admin.ok('GET /api/lock-waits')).reports[0]?.chains ?? [];
  expect(chain).toMatchObject({ waiting: 1, root: { state: 'idle' }, target: { table: 'public.counters' } });
  await admin.ok('POST /api/clients/:pid/terminate', { params: { pid: chain?.root?.pid } });
  await increment;
  expect((await admin.ok('GET /api/hot-rows')).rows).toMatchObject([
    { table: 'counters', key: 'id = 1', statements: 1 },
  ]);
  expect((await admin.ok('GET /api/advice')).advice).toMatchObject([{ user: gateway.login.user, calls: 1 }]);
});

test('an admin keeps the console while the server is down, and after it is back', async () => {
  const admin = await stranger.logIn(gateway.login);
  await server.shutDown();
  await admin.ok('POST /api/calls', NO_CHANGE);
  const latecomer = await stranger.logIn(gateway.login);
  expect(await gateway.httpStatus('/readyz')).toBe(503);
  expect(await latecomer.ok('GET /api/overview')).toMatchObject({
    alerts: [{ kind: 'warehouse-down', severity: 'critical' }],
    warehouses: [{ state: 'down' }],
  });
  expect(await stranger.basic({ user: 'unseen', password: 'x' }).status('GET /api/session')).toBe(503);
  await server.start();
  for (const each of [admin, latecomer]) await each.ok('POST /api/calls', NO_CHANGE);
});
