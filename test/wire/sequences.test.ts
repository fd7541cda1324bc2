import { expect } from 'vitest';
import { reaches } from '../support/activity.js';
import { query } from '../support/messages.js';
import { useStack } from '../support/stack.js';

const { throughGateway, withOwnGateway } = useStack({ schema: 'CREATE TABLE orders (id serial PRIMARY KEY, n int)' });
const INSERT = 'INSERT INTO orders (n) VALUES (1) RETURNING id';

withOwnGateway("lastval never gives an older value of the client's", {}, async ({ a, b, connect, hold, blocked }) => {
  const reader = await connect();
  const read = 'SELECT name FROM items WHERE id = 1';
  await reader.ok(read);
  await a.ok(INSERT);
  // A point read takes the connection of the first INSERT, and B takes that of the second.
  const release = await hold('LOCK items');
  const reading = reader.query(read);
  await blocked(1);
  const latest = await a.value(INSERT);
  await b.ok('BEGIN', 'SELECT 1');
  await release();
  await reading;
  const { code, column } = await a.query('SELECT lastval()');
  expect([latest, '55000']).toContain(code ?? column[0]);
});

throughGateway('lastval survives the prepare between it and its INSERT', async ({ a, b, endpoint }) => {
  await a.ok(INSERT, 'SELECT lastval()', 'BEGIN', INSERT);
  b.send(query('SELECT count(*) FROM notes'));
  await reaches(endpoint, b, 'waiting for connection');
  await a.ok('COMMIT');
  await a.prepare('last', 'SELECT lastval()');
  const reply = await a.run('last');
  expect(reply.errorText ?? reply.column).toEqual(['2']);
  await b.ready();
});
