import { expect } from 'vitest';
import { COPY_DONE, copyData, copyFail, FLUSH, query, SYNC, unnamed } from '../support/messages.js';
import { useStack } from '../support/stack.js';
import type { WireClient } from '../support/wire-client.js';

const { sameAsDirect } = useStack();
const COPY_IN = 'COPY notes FROM STDIN';
const COUNT = 'SELECT count(*) FROM notes';

const STARTS = {
  simple: { start: [query(COPY_IN)], end: [] },
  'extended, with a Sync before the data': { start: [unnamed(COPY_IN), SYNC], end: [SYNC] },
  'extended, with a Flush before the data': { start: [unnamed(COPY_IN), FLUSH], end: [SYNC] },
};

for (const [protocol, { start, end }] of Object.entries(STARTS)) {
  const begin = (client: WireClient) => {
    client.send(...start);
    return client.until('CopyInResponse');
  };

  sameAsDirect(`COPY FROM STDIN returns its connection (${protocol})`, async ({ a, b }) => {
    await begin(a);
    a.send(copyData('1\n2'), SYNC, FLUSH);
    expect((await a.ask(copyData('2\n'), COPY_DONE, ...end)).tags).toEqual(['COPY 2']);
    expect((await b.ok('TABLE notes')).column).toEqual(['1', '22']);
    expect(await a.value(COUNT)).toBe('2');
  });

  sameAsDirect(`COPY data sent without waiting is taken (${protocol})`, async ({ a, b }) => {
    a.send(...start, copyData('1\n'), COPY_DONE, ...end, query(COUNT));
    expect((await a.ready(2)).column).toEqual(['1']);
    expect(await b.value(COUNT)).toBe('1');
  });

  sameAsDirect(`CopyFail undoes the COPY (${protocol})`, async ({ a, b }) => {
    await begin(a);
    expect((await a.ask(copyData('1\n'), copyFail('changed my mind'), ...end)).code).toBe('57014');
    expect(await b.value(COUNT)).toBe('0');
  });

  sameAsDirect(`data that comes after COPY has failed is dropped (${protocol})`, async ({ a, b }) => {
    await begin(a);
    a.send(copyData('not a number\n'));
    expect((await a.until('ErrorResponse')).code).toBe('22P02');
    await a.ask(...Array(100).fill(copyData('1\n')), COPY_DONE, ...end);
    a.send(copyData('2\n'), COPY_DONE);
    expect(await b.value(COUNT)).toBe('0');
    expect(await a.value(COUNT)).toBe('0');
  });

  sameAsDirect(`a client that vanishes during COPY loads nothing (${protocol})`, async ({ a, b }) => {
    await begin(a);
    a.send(copyData('1\n'));
    a.vanish();
    expect(await b.value(COUNT)).toBe('0');
  });
}

sameAsDirect('a COPY that fails before it starts answers each Sync', async ({ a, b }) => {
  a.send(unnamed('COPY missing FROM STDIN'), SYNC, copyData('1\n'), COPY_DONE, SYNC);
  expect((await a.ready(2)).code).toBe('42P01');
  expect(await b.value(COUNT)).toBe('0');
});

sameAsDirect('two COPYs in one text, after a lone BEGIN', async ({ a }) => {
  await a.ok('BEGIN');
  a.send(query(`${COPY_IN}; ${COPY_IN}; ${COUNT}`));
  for (const row of ['1\n', '2\n']) {
    await a.until('CopyInResponse');
    a.send(copyData(row), COPY_DONE);
  }
  expect((await a.ready()).column).toEqual(['2']);
  expect((await a.ok('ROLLBACK', COUNT)).column).toEqual(['0']);
});

sameAsDirect('COPY TO STDOUT works by both protocols, and can fail halfway', async ({ a }) => {
  expect((await a.ok('COPY items TO STDOUT (FORMAT csv)')).all('CopyData')[0]).toEqual(['1,item 1,10\n']);
  expect((await a.extended('COPY items TO STDOUT (FORMAT binary)')).tags).toEqual(['COPY 5']);
  expect(await a.error('COPY (SELECT 1 / (3 - id) FROM items) TO STDOUT')).toBe('22012');
});

sameAsDirect('a COPY of 20 MB goes in and comes out whole', async ({ a }) => {
  const row = `${'x'.repeat(99_999)}\n`;
  await a.ok('CREATE TABLE wide (line text)');
  a.send(query('COPY wide FROM STDIN'), ...Array(200).fill(copyData(row)), COPY_DONE);
  expect((await a.ready()).tags).toEqual(['COPY 200']);
  expect((await a.ok('COPY wide TO STDOUT')).all('CopyData').filter(([data]) => data === row)).toHaveLength(200);
});
