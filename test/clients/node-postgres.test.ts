import { once } from 'node:events';
import { connect } from 'node:net';
import type pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import { TERMINATE } from '../support/messages.js';
import { POOL_SIZE, useStack } from '../support/stack.js';
import { ALICE, type Stage } from '../support/stage.js';

const { sameAsDirect } = useStack({ set: { [POOL_SIZE]: 2 } });

async function open({ endpoint, database }: Stage, config: pg.ClientConfig = {}): Promise<pg.Client> {
  const client = await endpoint.connect({ ...ALICE, database, ...config });
  onTestFinished(() => client.end());
  return client;
}

sameAsDirect('values of many types come back as they were sent', async (stage) => {
  const client = await open(stage);
  const values = ['9007199254740993', "it's é", Buffer.of(0, 255), new Date(1e12), { a: [1] }, [1, null], true, null];
  const types = ['int8', 'text', 'bytea', 'timestamptz', 'jsonb', 'int[]', 'bool', 'text'];
  const text = `SELECT ${types.map((type, index) => `$${index + 1}::${type}`)}`;
  expect((await client.query({ text, values, rowMode: 'array' })).rows).toEqual([values]);
});

sameAsDirect('errors keep their fields', async (stage) => {
  const client = await open(stage);
  const duplicate = client.query('INSERT INTO items VALUES ($1, $2)', [1, 'again']);
  await expect(duplicate).rejects.toMatchObject({ code: '23505', table: 'items', constraint: 'items_pkey' });
  await expect(client.query('SELECT nope FROM items WHERE id = 1')).rejects.toMatchObject({ position: '8' });
});

sameAsDirect("a pool larger than the gateway's runs transactions with named statements", async (stage) => {
  const clients = await Promise.all(Array.from({ length: 8 }, () => open(stage)));
  const add = { name: 'add', text: 'UPDATE items SET stock = stock + $1 WHERE id = $2' };
  const work = clients.map(async (client) => {
    for (let round = 0; round < 10; round++) {
      await client.query('BEGIN');
      await client.query({ ...add, values: [1, 1] });
      await client.query(round % 2 ? 'COMMIT' : 'ROLLBACK');
      await client.query({ ...add, values: [1, 2] });
    }
  });
  await Promise.all(work);
  expect((await stage.a.ok('SELECT stock FROM items WHERE id <= 2 ORDER BY id')).column).toEqual(['50', '90']);
});

sameAsDirect('rows are fetched in pages', async (stage) => {
  const client = await open(stage);
  const paged = { text: 'SELECT generate_series(1, $1::int)', values: [25], rows: 10 };
  expect((await client.query(paged)).rows).toHaveLength(25);
});

sameAsDirect('the timeouts of the connection options apply', async (stage) => {
  const client = await open(stage, { statement_timeout: 100 });
  await expect(client.query('SELECT pg_sleep(30)')).rejects.toMatchObject({ code: '57014' });
});

sameAsDirect('notifications arrive as events', async (stage) => {
  const client = await open(stage);
  await client.query('LISTEN news');
  const heard = once(client, 'notification');
  await stage.b.ok("NOTIFY news, 'hello'");
  expect(await heard).toMatchObject([{ channel: 'news', payload: 'hello' }]);
});

sameAsDirect('an outdated statement fails in the form by which drivers know to prepare again', async (stage) => {
  const client = await open(stage);
  const statement = { name: 'all', text: 'SELECT * FROM items' };
  await client.query(statement);
  await stage.direct.ok('ALTER TABLE items ADD colour text');
  await stage.b.ok('BEGIN', 'SELECT 1');
  await expect(client.query(statement)).rejects.toMatchObject({ code: '0A000', routine: 'RevalidateCachedQuery' });
});

sameAsDirect('a client that is ended while it connects gets no error message', async ({ endpoint }) => {
  const socket = connect(endpoint.port, endpoint.host).on('error', () => {});
  socket.end(TERMINATE);
  expect(await socket.toArray().catch(() => [])).toEqual([]);
});
