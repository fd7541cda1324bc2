import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect } from 'vitest';
import {
  bind,
  closePortal,
  describePortal,
  describeStatement,
  execute,
  FLUSH,
  parse,
  query,
  SYNC,
  TERMINATE,
  unnamed,
} from '../support/messages.js';
import { useStack } from '../support/stack.js';
import { eventually } from '../support/wait.js';

const { sameAsDirect } = useStack();
const INSERT = unnamed('INSERT INTO notes VALUES (1)');
const POINT_READ = 'SELECT name FROM items WHERE id = $1';

sameAsDirect('three Sync-ended statements in one write, the last a BEGIN', async ({ a, b }) => {
  a.send(unnamed('SELECT 1'), SYNC, unnamed('SELECT 2'), SYNC, unnamed('BEGIN'), SYNC);
  const reply = await a.ready(3);
  expect([reply.column, reply.status]).toEqual([['1', '2'], 'IIT']);
  expect((await a.ask(INSERT, SYNC)).status).toBe('T');
  await a.ok('ROLLBACK');
  expect(await b.value('SELECT count(*) FROM notes')).toBe('0');
});

sameAsDirect('Parse, Describe and Flush are answered without a Sync', async ({ a }) => {
  a.send(parse('s', POINT_READ), describeStatement('s'), FLUSH);
  expect((await a.until('RowDescription')).kinds).toEqual(['ParseComplete', 'ParameterDescription', 'RowDescription']);
  a.send(bind('s', ['1']), execute(), FLUSH);
  expect((await a.until('CommandComplete')).column).toEqual(['item 1']);
  expect((await a.ask(SYNC)).kinds).toEqual(['ReadyForQuery']);
});

sameAsDirect('an error comes without a Sync, and all is skipped until one', async ({ a }) => {
  a.send(unnamed('SELECT 1/0'), FLUSH);
  expect((await a.until('ErrorResponse')).code).toBe('22012');
  expect((await a.ask(INSERT, FLUSH, query('SELECT 1'), SYNC)).kinds).toEqual(['ReadyForQuery']);
  expect(await a.value('SELECT count(*) FROM notes')).toBe('0');
});

const FAILURES = {
  Parse: [unnamed('SELECT * FROM missing'), '42P01'],
  Bind: [unnamed(POINT_READ, ['not a number']), '22P02'],
  'Bind of too few parameters': [unnamed(POINT_READ), '08P01'],
  'Bind of an unknown statement': [bind('unknown'), '26000'],
  Describe: [describePortal('unknown'), '34000'],
  Execute: [unnamed('UPDATE items SET stock = -1 WHERE id = 1'), '23514'],
  'Execute of an unknown portal': [execute('unknown'), '34000'],
} as const;

for (const [step, [failing, code]] of Object.entries(FAILURES)) {
  sameAsDirect(`an error at ${step} undoes the INSERT before it in the batch`, async ({ a, b }) => {
    expect((await a.ask(failing, SYNC)).code).toBe(code);
    const reply = await a.ask(INSERT, failing, INSERT, SYNC);
    expect([reply.tags, reply.code, reply.status]).toEqual([['INSERT 0 1'], code, 'I']);
    expect(await b.value('SELECT count(*) FROM notes')).toBe('0');
  });
}

sameAsDirect('an error at commit comes after the CommandComplete of the batch', async ({ a }) => {
  await a.ok('ALTER TABLE notes ADD UNIQUE (n) DEFERRABLE INITIALLY DEFERRED');
  const reply = await a.ask(INSERT, INSERT, SYNC);
  expect([reply.tags.length, reply.code]).toEqual([2, '23505']);
  expect(await a.value('SELECT count(*) FROM notes')).toBe('0');
});

sameAsDirect('a failed batch does not touch its neighbours in the write', async ({ a }) => {
  a.send(INSERT, SYNC, unnamed('SELECT 1/0'), INSERT, SYNC, INSERT, SYNC, query('SELECT count(*) FROM notes'));
  expect((await a.ready(4)).column).toEqual(['2']);
});

sameAsDirect('a pipelined point read sees the write before it', async ({ a }) => {
  const stocks = Array.from({ length: 50 }, (_, index) => `${index}`);
  const write = (stock: string) => unnamed('UPDATE items SET stock = $1 WHERE id = 1', [stock]);
  a.send(...stocks.flatMap((stock) => [write(stock), SYNC, query('SELECT stock FROM items WHERE id = 1')]));
  expect((await a.ready(100)).column).toEqual(stocks);
});

sameAsDirect('a point read sees the uncommitted write of its own batch', async ({ a }) => {
  await a.extended(POINT_READ, ['1']);
  const reply = await a.ask(unnamed("UPDATE items SET name = 'new' WHERE id = 1"), unnamed(POINT_READ, ['1']), SYNC);
  expect(reply.column).toEqual(['new']);
});

sameAsDirect('a simple query may follow a batch that has no Sync', async ({ a, b }) => {
  const { column, status } = await a.ask(INSERT, query('SELECT count(*) FROM notes'));
  expect(column).toEqual(['1']);
  // From version 18 on, the two are left in an open transaction.
  if (status === 'T') await a.ok('COMMIT');
  expect(await b.value('SELECT count(*) FROM notes')).toBe('1');
});

sameAsDirect('messages split at every byte are put together', async ({ a }) => {
  for (const byte of Buffer.concat([unnamed(POINT_READ, ['2']), SYNC, query('SELECT 1')])) {
    a.send(Buffer.of(byte));
    await nextTurn();
  }
  expect((await a.ready(2)).column).toEqual(['item 2', '1']);
});

sameAsDirect('lone Syncs, Flushes and empty texts are answered', async ({ a }) => {
  a.send(SYNC, FLUSH, SYNC);
  expect((await a.ready(2)).kinds).toEqual(['ReadyForQuery', 'ReadyForQuery']);
  for (const sql of ['', ' ', ';', ';;', '-- only a comment', '/* nested /* comment */ */']) {
    expect((await a.query(sql)).kinds).toContain('EmptyQueryResponse');
    expect((await a.extended(sql)).kinds).toContain('EmptyQueryResponse');
  }
});

sameAsDirect('several statements in one text are one transaction', async ({ a }) => {
  expect(await a.error('INSERT INTO notes VALUES (1); SELECT 1/0; SELECT 2')).toBe('22012');
  expect(await a.error('INSERT INTO notes VALUES (2); COMMIT; INSERT INTO notes VALUES (3); SELECT 1/0')).toBe('22012');
  expect((await a.ok('TABLE notes')).column).toEqual(['2']);
});

sameAsDirect('statements sent just before Terminate still run', async ({ a, direct }) => {
  a.send(query('INSERT INTO notes VALUES (1)'), INSERT, SYNC, TERMINATE);
  await eventually(() => direct.value('SELECT count(*) FROM notes'), '2');
});

sameAsDirect('a batch whose client leaves before Sync is undone', async ({ a, b }) => {
  a.send(INSERT, FLUSH);
  await a.until('CommandComplete');
  await a.end();
  expect(await b.value('SELECT count(*) FROM notes')).toBe('0');
});

sameAsDirect('a portal gives its rows a few at a time', async ({ a }) => {
  a.send(parse('', 'SELECT id FROM items ORDER BY id'), bind(), execute('', 2), FLUSH);
  expect((await a.until('PortalSuspended')).column).toEqual(['1', '2']);
  expect((await a.ask(execute('', 2), execute('', 2), execute('', 2), SYNC)).column).toEqual(['3', '4', '5']);
  expect((await a.ask(execute(), SYNC)).code).toBe('34000');
});

sameAsDirect('a point read with a row limit of one suspends', async ({ a }) => {
  await a.extended(POINT_READ, ['1']);
  const reply = await a.ask(parse('', POINT_READ), bind('', ['1']), execute('', 1), SYNC);
  expect(reply.kinds).toContain('PortalSuspended');
});

sameAsDirect('named portals live across Syncs until their transaction ends', async ({ a }) => {
  await a.prepare('s', 'SELECT generate_series($1::int, $1 + 9)');
  await a.ok('BEGIN');
  await a.ask(bind('s', ['10'], { portal: 'p' }), bind('s', ['20'], { portal: 'q' }), SYNC);
  expect((await a.ask(execute('p', 1), execute('q', 1), SYNC)).column).toEqual(['10', '20']);
  expect((await a.ask(describePortal('q'), execute('q', 1), closePortal('q'), SYNC)).column).toEqual(['21']);
  expect(await a.value('FETCH p')).toBe('11');
  await a.ok('COMMIT');
  expect((await a.ask(execute('p'), SYNC)).code).toBe('34000');
});
