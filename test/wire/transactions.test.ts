import { expect } from 'vitest';
import { query, SYNC, unnamed } from '../support/messages.js';
import { useStack } from '../support/stack.js';

const { sameAsDirect, throughGateway } = useStack();
const MODES = `SELECT concat_ws(' ', current_setting('transaction_isolation'),
  current_setting('transaction_read_only'), current_setting('transaction_deferrable'))`;

sameAsDirect('each form of BEGIN starts the transaction that it names', async ({ a }) => {
  for (const [sql, modes] of Object.entries({
    BEGIN: 'read committed off off',
    'begin work;': 'read committed off off',
    '/* note */ BEGIN TRANSACTION -- note': 'read committed off off',
    'START TRANSACTION': 'read committed off off',
    'BEGIN READ ONLY': 'read committed on off',
    'BEGIN ISOLATION LEVEL REPEATABLE READ READ WRITE': 'repeatable read off off',
    'START TRANSACTION ISOLATION LEVEL SERIALIZABLE, READ ONLY, DEFERRABLE': 'serializable on on',
    'BEGIN; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE': 'serializable off off',
  })) {
    await a.ok(sql);
    expect(await a.value(MODES)).toBe(modes);
    await a.ok('COMMIT');
    if (sql.startsWith('BEGIN;')) continue;
    await a.extended(sql);
    expect((await a.extended(MODES)).column).toEqual([modes]);
    await a.extended('END');
  }
});

sameAsDirect('SET TRANSACTION right after BEGIN is not too late', async ({ a, switchServer }) => {
  await a.ok("SET work_mem = '5MB'");
  await switchServer();
  await a.ok('BEGIN', 'SET TRANSACTION ISOLATION LEVEL REPEATABLE READ');
  expect(await a.value(MODES)).toBe('repeatable read off off');
});

sameAsDirect('empty transactions end with the right tags', async ({ a }) => {
  for (const end of ['COMMIT', 'END', 'ROLLBACK', 'ABORT', 'COMMIT AND NO CHAIN']) {
    expect((await a.ok('BEGIN', end)).status).toBe('I');
    expect((await a.ask(unnamed('BEGIN'), unnamed(end), SYNC)).status).toBe('I');
    a.send(query('BEGIN'), query(end));
    expect((await a.ready(2)).status).toBe('TI');
  }
});

sameAsDirect('a BEGIN or COMMIT out of place warns', async ({ a }) => {
  expect((await a.ok('COMMIT')).field('NoticeResponse', 'C')).toBe('25P01');
  expect((await a.ok('BEGIN', 'BEGIN')).field('NoticeResponse', 'C')).toBe('25001');
  expect((await a.ok('ROLLBACK', 'ROLLBACK')).field('NoticeResponse', 'C')).toBe('25P01');
  expect(await a.error('BEGIN ISOLATION LEVEL NONSENSE')).toBe('42601');
  expect(await a.error('COMMIT AND CHAIN')).toBe('25P01');
});

sameAsDirect('AND CHAIN keeps the modes, also of an empty transaction', async ({ a }) => {
  expect((await a.ok('BEGIN READ ONLY', 'COMMIT AND CHAIN', 'ROLLBACK AND CHAIN')).status).toBe('T');
  expect(await a.error('INSERT INTO notes VALUES (1)')).toBe('25006');
});

sameAsDirect('the first statement after BEGIN can fail the transaction', async ({ a }) => {
  for (const sql of ['SELEC', 'SELECT 1/0', 'VACUUM', 'DISCARD ALL', 'SELECT name FROM items WHERE id = 1/0']) {
    await a.ok('BEGIN');
    expect((await a.query(sql)).status).toBe('E');
    expect(await a.error('SELECT name FROM items WHERE id = 1')).toBe('25P02');
    expect((await a.extended('BEGIN')).code).toBe('25P02');
    expect((await a.ok('COMMIT')).tags).toEqual(['ROLLBACK']);
  }
});

sameAsDirect('a lone Sync or an empty text after BEGIN stays in the transaction', async ({ a }) => {
  await a.ok('BEGIN');
  expect((await a.ask(SYNC)).status).toBe('T');
  expect((await a.query('')).status).toBe('T');
  await a.ok('INSERT INTO notes VALUES (1)', 'ROLLBACK');
  expect(await a.value('SELECT count(*) FROM notes')).toBe('0');
});

sameAsDirect('point statements after BEGIN belong to the transaction', async ({ a }) => {
  const [write, read] = ['UPDATE items SET stock = stock - 1 WHERE id = 1', 'SELECT stock FROM items WHERE id = 1'];
  expect((await a.ok(write, read)).column).toEqual(['9']);
  expect((await a.ok('BEGIN', write, read)).column).toEqual(['8']);
  expect((await a.ok('ROLLBACK', read)).column).toEqual(['9']);
});

sameAsDirect('a point read takes the snapshot of a repeatable-read transaction', async ({ a, direct }) => {
  const read = 'SELECT stock FROM items WHERE id = 1';
  await a.ok(read, 'BEGIN ISOLATION LEVEL REPEATABLE READ', read);
  await direct.ok('UPDATE items SET stock = 0');
  expect(await a.value(read)).toBe('10');
  expect(await a.error('UPDATE items SET stock = 1 WHERE id = 1')).toBe('40001');
});

sameAsDirect('a BEGIN inside a batch takes in what came before it', async ({ a }) => {
  expect((await a.ask(unnamed('INSERT INTO notes VALUES (1)'), unnamed('BEGIN'), SYNC)).status).toBe('T');
  await a.ok('ROLLBACK');
  expect(await a.value('SELECT count(*) FROM notes')).toBe('0');
});

sameAsDirect('prepared BEGIN and COMMIT work again and again', async ({ a, switchServer }) => {
  await a.prepare('begin', 'BEGIN');
  await a.prepare('commit', 'COMMIT');
  for (let round = 1; round <= 3; round++) {
    expect((await a.run('begin')).status).toBe('T');
    expect(await a.value('INSERT INTO notes VALUES (1); SELECT count(*) FROM notes')).toBe(`${round}`);
    expect((await a.run('commit')).status).toBe('I');
    await switchServer();
  }
});

sameAsDirect('savepoints undo a part', async ({ a }) => {
  await a.ok('BEGIN', 'SAVEPOINT first', 'INSERT INTO notes VALUES (1)', 'SAVEPOINT second');
  expect((await a.query('INSERT INTO notes VALUES (2); SELECT 1/0')).status).toBe('E');
  expect((await a.ok('ROLLBACK TO second')).status).toBe('T');
  await a.ok('INSERT INTO notes VALUES (3)', 'RELEASE first', 'COMMIT');
  expect((await a.ok('TABLE notes')).column).toEqual(['1', '3']);
});

sameAsDirect('a COMMIT that fails frees the connection', async ({ a, b }) => {
  await a.ok('ALTER TABLE notes ADD UNIQUE (n) DEFERRABLE INITIALLY DEFERRED');
  await a.ok('BEGIN', 'INSERT INTO notes VALUES (1), (1)');
  const reply = await a.query('COMMIT');
  expect([reply.code, reply.status]).toEqual(['23505', 'I']);
  expect(await b.value('SELECT count(*) FROM notes')).toBe('0');
});

sameAsDirect('a procedure may commit', async ({ a }) => {
  await a.ok(`CREATE PROCEDURE half() LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO notes VALUES (1); COMMIT; INSERT INTO notes VALUES (2); RAISE 'stop'; END $$`);
  expect(await a.error('CALL half()')).toBe('P0001');
  expect((await a.ok('TABLE notes')).column).toEqual(['1']);
});

sameAsDirect('statements that refuse a transaction block run after a replay of settings', async (stage) => {
  await stage.a.ok("SET work_mem = '5MB'");
  await stage.switchServer();
  expect((await stage.a.extended('VACUUM notes')).tags).toEqual(['VACUUM']);
  await stage.switchServer();
  await stage.a.ok('CREATE INDEX CONCURRENTLY ON notes (n)');
});

sameAsDirect('the transaction of a client that vanishes is undone', async ({ a, b }) => {
  await a.ok('BEGIN', 'UPDATE items SET stock = 0 WHERE id = 1');
  a.vanish();
  expect(await b.value('SELECT stock FROM items WHERE id = 1 FOR UPDATE')).toBe('10');
});

sameAsDirect('a deadlock between two clients is found', async ({ a, b, widenPool, blocked }) => {
  await widenPool();
  await a.ok('BEGIN', 'DELETE FROM items WHERE id = 1');
  await b.ok('BEGIN', 'DELETE FROM items WHERE id = 2');
  const first = a.error('DELETE FROM items WHERE id = 2');
  await blocked(1);
  expect((await Promise.all([first, b.error('DELETE FROM items WHERE id = 1')])).sort()).toEqual(['40P01', undefined]);
  // The report names server processes, and either client may be the victim.
  for (const client of [a, b]) client.transcript.length = 0;
});

throughGateway('a BEGIN that nothing follows holds no server connection', async ({ a, b }) => {
  await a.ok('BEGIN');
  expect(await b.value('SELECT count(*) FROM items')).toBe('5');
});
