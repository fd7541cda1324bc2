import { expect } from 'vitest';
import { closeStatement, parse, SYNC } from '../support/messages.js';
import { POOL_SIZE, useStack } from '../support/stack.js';

const { sameAsDirect } = useStack({ set: { [POOL_SIZE]: 2 } });

sameAsDirect('PREPARE is private to its client', async ({ a, b }) => {
  await a.ok('PREPARE s(int) AS SELECT $1 + 1');
  expect(await b.error('EXECUTE s(1)')).toBe('26000');
  await b.ok('PREPARE s(int) AS SELECT $1 + 100');
  expect(await a.value('EXECUTE s(1)')).toBe('2');
  expect(await b.value('EXECUTE s(1)')).toBe('101');
  expect(await a.error('PREPARE s AS SELECT 1')).toBe('42P05');
});

sameAsDirect('DEALLOCATE frees the name', async ({ a }) => {
  await a.ok('PREPARE "Mixed Case" AS SELECT 1', 'DEALLOCATE PREPARE "Mixed Case"');
  expect(await a.error('EXECUTE "Mixed Case"')).toBe('26000');
  expect(await a.error('DEALLOCATE "Mixed Case"')).toBe('26000');
  expect(await a.value('PREPARE "Mixed Case" AS SELECT 2; EXECUTE "Mixed Case"')).toBe('2');
});

sameAsDirect('PREPARE outlives a rollback', async ({ a }) => {
  await a.ok('BEGIN', 'PREPARE s AS SELECT 1', 'ROLLBACK');
  expect(await a.value('EXECUTE s')).toBe('1');
});

sameAsDirect('EXECUTE works by the extended protocol and inside other statements', async ({ a }) => {
  await a.extended('PREPARE s(int) AS SELECT name FROM items WHERE id = $1');
  expect((await a.extended('EXECUTE s(2)')).column).toEqual(['item 2']);
  expect(await a.value('CREATE TABLE made AS EXECUTE s(3); TABLE made')).toBe('item 3');
  await a.ok('EXPLAIN (FORMAT JSON, COSTS OFF) EXECUTE s(1)');
});

sameAsDirect('DEALLOCATE drops a statement of the protocol', async ({ a, b }) => {
  for (const client of [a, b]) await client.prepare('s', 'SELECT 1');
  expect((await a.ok('DEALLOCATE s')).tags).toEqual(['DEALLOCATE']);
  expect((await a.run('s')).code).toBe('26000');
  await a.prepare('s', 'SELECT 2');
  expect((await a.extended('DEALLOCATE s')).tags).toEqual(['DEALLOCATE']);
  expect((await b.run('s')).column).toEqual(['1']);
});

sameAsDirect('DEALLOCATE of a protocol statement works among other statements', async ({ a }) => {
  await a.prepare('s', 'SELECT 1');
  await a.ok('SELECT 1; DEALLOCATE s; SELECT 2');
  expect((await a.run('s')).code).toBe('26000');
});

for (const sql of ['DEALLOCATE ALL', 'DISCARD ALL']) {
  sameAsDirect(`${sql} drops only that client's statements`, async ({ a, b }) => {
    for (const client of [a, b]) await client.prepare('s', 'SELECT 1');
    await a.ok('PREPARE t AS SELECT 2', sql);
    expect((await a.run('s')).code).toBe('26000');
    expect(await a.error('EXECUTE t')).toBe('26000');
    expect((await b.run('s')).column).toEqual(['1']);
    await a.prepare('s', 'SELECT 1');
    expect((await a.run('s')).column).toEqual(['1']);
  });
}

sameAsDirect('EXECUTE runs a statement of the protocol', async ({ a }) => {
  await a.prepare('s', 'SELECT $1::int * 2');
  expect(await a.value('EXECUTE s(21)')).toBe('42');
  expect(await a.error('PREPARE s AS SELECT 1')).toBe('42P05');
});

sameAsDirect('the protocol binds and closes a statement of PREPARE', async ({ a }) => {
  await a.ok('PREPARE s(int) AS SELECT $1 * 2');
  expect((await a.run('s', ['21'])).column).toEqual(['42']);
  expect((await a.ask(parse('s', 'SELECT 1'), SYNC)).code).toBe('42P05');
  await a.ask(closeStatement('s'), SYNC);
  expect(await a.error('EXECUTE s(1)')).toBe('26000');
});
