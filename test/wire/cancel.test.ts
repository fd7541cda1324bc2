import { expect } from 'vitest';
import { reaches } from '../support/activity.js';
import { int32, query, SYNC, unnamed } from '../support/messages.js';
import { useStack } from '../support/stack.js';
import { BOB, GATE } from '../support/stage.js';

const { sameAsDirect, throughGateway } = useStack();
const WAIT = `SELECT ${GATE}`;

sameAsDirect('a cancel stops the statement and keeps the connection', async ({ a, hold, blocked }) => {
  await hold();
  for (const [begin, status] of [
    ['', 'I'],
    ['BEGIN', 'E'],
  ] as const) {
    await a.ok(begin);
    const reply = a.extended(WAIT);
    await blocked(1);
    await a.cancel();
    expect(await reply).toMatchObject({ code: '57014', status });
  }
  expect((await a.ok('ROLLBACK', 'SELECT 1')).column).toEqual(['1']);
});

sameAsDirect('a cancel stops one statement of a pipeline', async ({ a, hold, blocked }) => {
  await hold();
  a.send(unnamed(WAIT), SYNC, unnamed('SELECT 2'), SYNC);
  await blocked(1);
  await a.cancel();
  expect(await a.ready(2)).toMatchObject({ code: '57014', column: ['2'] });
});

sameAsDirect('a cancel with a wrong key, or by an idle client, stops nothing', async ({ a, b, hold, blocked }) => {
  await b.ok('SELECT 1');
  const release = await hold();
  const reply = a.query(WAIT);
  await blocked(1);
  await a.cancel(Buffer.concat([int32(a.pid), int32(~a.key.readInt32BE(4))]));
  await b.cancel();
  await release();
  expect((await reply).code).toBeUndefined();
});

throughGateway('a cancel that comes as its statement ends never hits the next client', async ({ a, b }) => {
  for (let round = 0; round < 100; round++) {
    const own = a.query(`SELECT pg_sleep(${(round % 5) / 1000})`);
    const next = b.query('SELECT pg_sleep(0.01)');
    await a.cancel();
    expect([undefined, '57014']).toContain((await own).code);
    expect((await next).code).toBeUndefined();
  }
});

throughGateway('a statement cancelled while the pool is full never runs', async ({ a, b, endpoint }) => {
  await b.ok('BEGIN', 'SELECT 1');
  const reply = a.query('INSERT INTO notes VALUES (1), (2)');
  await reaches(endpoint, a, 'waiting for connection');
  await a.cancel();
  expect(await reply).toMatchObject({ code: '57014', status: 'I' });
  await b.ok('COMMIT');
  expect(await a.value('SELECT count(*) FROM notes')).toBe('0');
});

throughGateway('the statement of a client that vanishes is cancelled', async ({ a, b, hold, blocked }) => {
  await hold();
  a.send(query(`INSERT INTO notes SELECT 1 FROM ${GATE}`));
  await blocked(1);
  a.vanish();
  await blocked(0);
  expect(await b.value('SELECT count(*) FROM notes')).toBe('0');
});

throughGateway('pg_cancel_backend takes the pid that the client was given', async ({ a, b, hold, blocked }) => {
  expect(a.pid).toBeGreaterThan(4194304);
  await hold();
  for (const signal of [
    () => b.query(`SELECT pg_cancel_backend(${a.pid})`),
    () => b.extended('SELECT pg_cancel_backend($1)', [`${a.pid}`]),
  ]) {
    const reply = a.query(WAIT);
    await blocked(1);
    expect((await signal()).column).toEqual(['t']);
    expect((await reply).code).toBe('57014');
  }
});

throughGateway('pg_terminate_backend ends the client, for its own user only', async ({ a, b, connect }) => {
  const terminate = `SELECT pg_terminate_backend(${a.pid})`;
  expect(await (await connect(BOB)).error(terminate)).toBe('42501');
  expect(await b.value(terminate)).toBe('t');
  expect((await a.closed()).code).toBe('57P01');
});
