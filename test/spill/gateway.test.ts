import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { Visitor } from '../http/support.js';
import { makeCertificate } from '../support/certificate.js';
import { type Gateway, startGateway } from '../support/gateway.js';
import { runProgram } from '../support/run-program.js';
import { scratch } from '../support/scratch.js';
import { spillFiles, spillingTo, stall } from '../support/spill.js';
import { eventually } from '../support/wait.js';
import { WireClient } from '../support/wire-client.js';

const { dir } = scratch();
const { certFile, keyFile } = makeCertificate(scratch().dir);
const COUNT = 1500;
const ROWS = `SELECT n, repeat('a private row ', 700) FROM generate_series(1, ${COUNT}) s(n)`;
let plain: Gateway;
let secret: Gateway;
let sized: Gateway;

beforeAll(async () => {
  const tls = { 'tls.cert-file': certFile, 'tls.key-file': keyFile };
  const sizes = {
    'sink.max-buffer-size': '7MB',
    'exchange.max-buffer-size': '7MB',
    'exchange.max-response-size': '1MB',
  };
  [plain, secret, sized] = await Promise.all([
    startGateway({ set: spillingTo(dir) }),
    startGateway({ set: { ...spillingTo(dir), ...tls, 'experimental.spill-encryption-enabled': true } }),
    startGateway({ set: { ...sizes, 'query-log.min-duration': '0ms' } }),
  ]);
});
afterAll(() => Promise.all([plain?.stop(), secret?.stop(), sized?.stop()]));

const filesOf = ({ pid }: Gateway) => spillFiles(dir).filter((file) => file.includes(`-${pid}-`));
const isReadable = (file: string) => readFileSync(file).includes('a private row');

async function ended(gateway: Gateway, pid: number): Promise<void> {
  const logged = `SELECT 1 AS n FROM hologres.hg_query_log WHERE query_detail->>'pid' = '${pid}' AND result_rows > 1`;
  await eventually(async () => (await gateway.query(logged)).length, 1);
}

/** The server has finished with the statement, and its client has read none of it. */
async function stalledOn(gateway: Gateway) {
  const client = await WireClient.connect(gateway);
  onTestFinished(() => client.vanish());
  const resume = stall(client);
  const reply = client.query(ROWS);
  reply.catch(() => {});
  await ended(gateway, client.pid);
  return { client, resume, reply };
}

test("the start after kill -9 removes that gateway's files, and no neighbour's or stranger's", async () => {
  const [, { resume, reply }] = await Promise.all([stalledOn(plain), stalledOn(secret)]);
  expect([filesOf(plain).map(isReadable), filesOf(secret).map(isReadable)]).toEqual([[true], [false]]);
  const strangers = ['notes.txt', 'sluice-000000000000-1-00000000'];
  writeFileSync(join(dir, strangers[0]), 'mine');
  mkdirSync(join(dir, strangers[1]));
  await plain.restart();
  expect(spillFiles(dir)).toEqual(filesOf(secret));
  expect(readdirSync(dir)).toEqual(expect.arrayContaining(strangers));
  resume();
  expect((await reply).rows).toHaveLength(COUNT);
});

test('a full disk fails only the query that needs it', async () => {
  await runProgram('prlimit', ['--pid', String(plain.pid), '--fsize=2000000']);
  const { client, resume, reply } = await stalledOn(plain);
  await eventually(() => filesOf(plain), []);
  resume();
  expect(await reply).toMatchObject({
    code: '58030',
    errorText: 'cannot write a file in experimental.spiller-spill-path: EFBIG',
  });
  await client.ok('SET spill_enabled = false');
  expect((await client.query(ROWS)).rows).toHaveLength(COUNT);
});

test('a drain waits until a spooled result has been read over TLS, and leaves no folder', async () => {
  const client = await secret.connect({ ssl: { ca: readFileSync(certFile) } });
  client.on('error', () => {});
  client.connection.stream.pause();
  const reply = client.query(ROWS);
  await ended(secret, client.processID);
  const { pid } = secret;
  const exit = secret.kill('SIGTERM');
  await eventually(() => secret.httpStatus('/healthz').then((status) => status === 200), false);
  client.connection.stream.resume();
  expect((await reply).rows.map(({ n }) => Number(n))).toEqual(Array.from({ length: COUNT }, (_, index) => index + 1));
  expect(await exit).toBe(0);
  expect(readdirSync(dir).filter((name) => name.includes(`-${pid}-`))).toEqual([]);
});

test('without spill, the sink and the exchange together hold a result that neither could', async () => {
  const { resume, reply } = await stalledOn(sized);
  expect(spillFiles(sized.dataDir)).toEqual([]);
  resume();
  expect((await reply).rows).toHaveLength(COUNT);
});

test('exchange.max-response-size bounds a page of the HTTP API', async () => {
  const visitor = await new Visitor(sized).logIn(sized.login);
  const { id, rows } = await visitor.run("SELECT repeat('x', 300000) FROM range(5)");
  const rest = await visitor.ok('GET /api/statements/:id/rows', { params: { id }, query: { offset: rows.length } });
  expect([rows.length, rest.rows.length, rest.next_offset]).toEqual([3, 2, null]);
});
