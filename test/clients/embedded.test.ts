import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { reaches } from '../support/activity.js';
import { type Gateway, startGateway } from '../support/gateway.js';
import { locate, POSTGRES } from '../support/programs.js';
import { runProgram } from '../support/run-program.js';
import { WireClient } from '../support/wire-client.js';

let gateway: Gateway;
beforeAll(async () => {
  gateway = await startGateway({ asShipped: true });
  await gateway.query('CREATE TABLE items (id bigint PRIMARY KEY, name text, price decimal(20, 2), scan bytea)');
});
afterAll(() => gateway?.stop());

test('psql lists tables and runs statements', async () => {
  const args = ['-XAt', '-v', 'ON_ERROR_STOP=1', gateway.url()];
  const output = await runProgram(join(locate(POSTGRES), 'psql'), args, '\\dt\nSELECT 7 / 2, 1.50;');
  expect(output).toMatch(/^\w+\|items\|table\|\w+\n3\|1\.50\n$/);
});

test('node-postgres writes exact values in a transaction and reads them back', async () => {
  const client = await gateway.connect();
  onTestFinished(() => client.end());
  const row = { id: '9007199254740993', name: "it's é", price: '123456789012345678.90', scan: Buffer.of(0, 255) };
  for (const end of ['ROLLBACK', 'COMMIT']) {
    await client.query('BEGIN');
    await client.query({ name: 'add', text: 'INSERT INTO items VALUES ($1, $2, $3, $4)', values: Object.values(row) });
    await client.query(end);
  }
  expect((await client.query('SELECT * FROM items WHERE id = $1', [row.id])).rows).toEqual([row]);
  await expect(client.query('INSERT INTO items (id) VALUES ($1)', [row.id])).rejects.toMatchObject({ code: '23505' });
});

test('a wrong password is refused', async () => {
  await expect(gateway.connect({ password: 'wrong' })).rejects.toMatchObject({ code: '28P01' });
});

test('a cancel stops a running statement', async () => {
  const client = await WireClient.connect(gateway);
  const reply = client.error('SELECT sum(hash(n)) FROM range(1000000000000) t(n)');
  await reaches(gateway, client, 'running');
  await client.cancel();
  expect(await reply).toBe('57014');
  expect(await client.value('SELECT 1')).toBe('1');
  await client.end();
});

test("SQL cannot read or write the gateway's files", async () => {
  for (const sql of [`SELECT * FROM glob('${gateway.dataDir}/*')`, `COPY items TO '${gateway.dataDir}/out.csv'`]) {
    await expect(gateway.query(sql)).rejects.toMatchObject({ code: '42501' });
  }
});
