import { createHash } from 'node:crypto';
import { expect } from 'vitest';
import { query } from '../support/messages.js';
import { useStack } from '../support/stack.js';
import { eventually } from '../support/wait.js';

const { sameAsDirect, throughGateway } = useStack();
const BIG = 'sluice '.repeat(2_500_000);
const md5 = (text: unknown): string => createHash('md5').update(String(text)).digest('hex');

sameAsDirect('a 17 MB value goes in as a parameter and comes out of a point read', async ({ a }) => {
  expect((await a.extended('UPDATE items SET name = $1 WHERE id = 1', [BIG])).tags).toEqual(['UPDATE 1']);
  expect(md5(await a.value('SELECT name FROM items WHERE id = 1'))).toBe(md5(BIG));
});

sameAsDirect('a 17 MB literal passes', async ({ a }) => {
  expect(await a.value(`SELECT md5('${BIG}')`)).toBe(md5(BIG));
});

sameAsDirect('a statement of 50,000 rows, and one nested 1,000 deep, run', async ({ a }) => {
  const rows = Array.from({ length: 50_000 }, (_, index) => `(${index})`);
  expect((await a.ok(`INSERT INTO notes VALUES ${rows}`)).tags).toEqual(['INSERT 0 50000']);
  expect(await a.value(`SELECT ${'abs('.repeat(1000)}1${')'.repeat(1000)}`)).toBe('1');
});

sameAsDirect("a statement too deep for any parser gets the server's error", async ({ a }) => {
  expect(await a.error(`SELECT ${'('.repeat(20_000)}1${')'.repeat(20_000)}`)).toBe('42601');
  expect(await a.error(`SELECT 1${'+1'.repeat(30_000)}`)).toBe('54001');
  expect(await a.value('SELECT name FROM items WHERE id = 1')).toBe('item 1');
});

throughGateway('a slow reader holds back its own server connection and no other', async (stage) => {
  const { a, b, direct } = stage;
  await stage.widenPool();
  a.socket.pause();
  a.send(query("SELECT repeat('x', 1000000) FROM generate_series(1, 1000)"));
  const writing = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'ClientWrite'";
  await eventually(() => direct.value(writing), '1');
  for (let round = 0; round < 200; round++) expect(await b.value('SELECT count(*) FROM items')).toBe('5');
  await eventually(() => direct.value(writing), '1');
  a.vanish();
  await eventually(() => direct.value(writing), '0');
});

throughGateway('a slow reader of point reads holds up no neighbour', async ({ a, b }) => {
  await a.ok("UPDATE items SET name = repeat('x', 1000000) WHERE id = 1");
  a.socket.pause();
  a.send(...Array(40).fill(query('SELECT name FROM items WHERE id = 1')));
  for (let round = 0; round < 200; round++) expect(await b.value('SELECT name FROM items WHERE id = 2')).toBe('item 2');
  a.socket.resume();
  expect((await a.ready(40)).column.map((name) => name?.length)).toEqual(Array(40).fill(1_000_000));
});
