import { expect } from 'vitest';
import {
  bind,
  closeStatement,
  describeStatement,
  execute,
  int32,
  parse,
  run,
  SYNC,
  unnamed,
} from '../support/messages.js';
import { useStack } from '../support/stack.js';

const { sameAsDirect, throughGateway } = useStack();

sameAsDirect('names are private and follow the client across servers', async ({ a, b, switchServer }) => {
  await a.prepare('s', "SELECT 'of a'");
  await b.prepare('s', "SELECT 'of b'");
  for (let round = 0; round < 3; round++) {
    expect((await a.run('s')).column).toEqual(['of a']);
    expect((await b.run('s')).column).toEqual(['of b']);
    await switchServer();
  }
});

sameAsDirect("another client's name does not exist", async ({ a, b }) => {
  await a.prepare('mine', 'SELECT 1');
  expect((await b.run('mine')).code).toBe('26000');
  expect((await b.ask(describeStatement('mine'), SYNC)).code).toBe('26000');
  await b.ask(closeStatement('mine'), SYNC);
  expect((await a.run('mine')).column).toEqual(['1']);
});

sameAsDirect('a name is taken until it is closed', async ({ a, switchServer }) => {
  await a.prepare('s', 'SELECT 1');
  await switchServer();
  expect((await a.ask(parse('s', 'SELECT 2'), SYNC)).code).toBe('42P05');
  expect((await a.run('s')).column).toEqual(['1']);
  expect((await a.ask(closeStatement('s'), parse('s', 'SELECT 3'), run('s'), SYNC)).column).toEqual(['3']);
  await a.ask(closeStatement('s'), SYNC);
  expect((await a.run('s')).code).toBe('26000');
});

sameAsDirect('closing one of two names for a text keeps the other', async ({ a, b }) => {
  for (const name of ['one', 'two']) await a.prepare(name, 'SELECT 7');
  await b.prepare('one', 'SELECT 7');
  await a.ask(closeStatement('one'), SYNC);
  expect((await a.run('two')).column).toEqual(['7']);
  expect((await b.run('one')).column).toEqual(['7']);
});

sameAsDirect('a Parse or Close that an error skipped has no effect', async ({ a }) => {
  await a.prepare('kept', 'SELECT 1');
  await a.ask(unnamed('SELECT 1/0'), parse('skipped', 'SELECT 2'), closeStatement('kept'), SYNC);
  expect((await a.run('skipped')).code).toBe('26000');
  expect((await a.run('kept')).column).toEqual(['1']);
  await a.prepare('skipped', 'SELECT 2');
});

sameAsDirect('a failed Parse leaves the name free', async ({ a }) => {
  expect((await a.ask(parse('s', 'SELECT * FROM missing'), SYNC)).code).toBe('42P01');
  expect((await a.ask(parse('s', 'SELEC'), SYNC)).code).toBe('42601');
  expect((await a.ask(parse('s', 'SELECT 1; SELECT 2'), SYNC)).code).toBe('42601');
  await a.prepare('s', 'SELECT 1');
});

sameAsDirect('a Parse fails as it should even when the text was prepared before', async ({ a, b }) => {
  await a.prepare('s', 'SELECT n FROM notes');
  await a.ok('DROP TABLE notes');
  expect((await b.ask(parse('s', 'SELECT n FROM notes'), SYNC)).code).toBe('42P01');
});

sameAsDirect('a statement outlives the rollback of its transaction', async ({ a, switchServer }) => {
  await a.ok('BEGIN');
  await a.prepare('s', 'SELECT 1');
  await a.ok('ROLLBACK');
  await switchServer();
  expect((await a.run('s')).column).toEqual(['1']);
});

for (const sql of ['SELECT * FROM items ORDER BY id LIMIT 1', 'SELECT * FROM items WHERE id = 1']) {
  sameAsDirect(`a new client sees a column added after ${sql} was prepared`, async ({ a, direct, connect }) => {
    await a.prepare('s', sql);
    await a.run('s');
    await direct.ok("ALTER TABLE items ADD colour text DEFAULT 'red'");
    const late = await connect();
    await late.prepare('s', sql);
    expect((await late.run('s')).rows).toEqual([['1', 'item 1', '10', 'red']]);
  });

  sameAsDirect(`the client that prepared ${sql} is told of an added column`, async ({ a, direct }) => {
    await a.prepare('s', sql);
    await a.run('s');
    await direct.ok('ALTER TABLE items ADD colour text');
    expect((await a.run('s')).code).toBe('0A000');
    expect((await a.ask(closeStatement('s'), parse('s', sql), run('s'), SYNC)).rows[0]).toHaveLength(4);
  });
}

sameAsDirect('one text with different declared types is two statements', async ({ a, b }) => {
  await a.prepare('s', 'SELECT pg_typeof($1)', [23]);
  await b.prepare('s', 'SELECT pg_typeof($1)', [25]);
  expect((await a.run('s', ['1'])).column).toEqual(['integer']);
  expect((await b.run('s', ['1'])).column).toEqual(['text']);
});

sameAsDirect('one text under different settings is two statements', async ({ a, b }) => {
  await a.ok("SET DateStyle = 'ISO, DMY'");
  for (const client of [a, b]) await client.prepare('s', "SELECT '01/02/2020'::date");
  expect((await a.run('s')).column).toEqual(['2020-02-01']);
  expect((await b.run('s')).column).toEqual(['2020-01-02']);
});

sameAsDirect('the unnamed statement is private', async ({ a, b, switchServer }) => {
  await a.prepare('', "SELECT 'of a'");
  await b.prepare('', "SELECT 'of b'");
  expect((await a.run('')).column).toEqual(['of a']);
  await switchServer();
  expect((await b.run('')).column).toEqual(['of b']);
  expect((await a.run('')).column).toEqual(['of a']);
});

sameAsDirect('a simple query or a failed Parse ends the unnamed statement', async ({ a, b }) => {
  await a.prepare('', 'SELECT 1');
  await a.ok('SELECT 2');
  await b.prepare('', "SELECT 'of b'");
  expect((await a.run('')).code).toBe('26000');
  await a.prepare('', 'SELECT 1');
  await a.ask(parse('', 'SELEC'), SYNC);
  expect((await a.run('')).code).toBe('26000');
});

sameAsDirect('Describe works on a server that never saw the Parse', async ({ a, switchServer }) => {
  await a.prepare('s', 'SELECT name FROM items WHERE id = $1 AND name <> $2');
  await switchServer();
  expect((await a.ask(describeStatement('s'), SYNC)).all('ParameterDescription')).toEqual([['23', '25']]);
});

sameAsDirect('binary parameters and results pass', async ({ a }) => {
  await a.prepare('s', 'SELECT name, stock FROM items WHERE id = $1');
  for (const resultFormats of [[], [1], [0, 1]]) {
    const reply = await a.ask(bind('s', [int32(2)], { parameterFormats: [1], resultFormats }), execute(), SYNC);
    expect(reply.rows).toEqual([['item 2', resultFormats.length > 0 ? '\0\0\0\n' : '10']]);
  }
});

sameAsDirect('a statement with 65535 parameters runs', async ({ a }) => {
  const values = Array.from({ length: 65535 }, (_, index) => `${index + 1}`);
  const sql = `SELECT cardinality(ARRAY[${values.map((n) => `$${n}`)}])`;
  expect((await a.extended(sql, values)).column).toEqual(['65535']);
});

sameAsDirect('a client keeps more statements than a server connection caches', async ({ a, switchServer }) => {
  const names = Array.from({ length: 1200 }, (_, index) => `s${index}`);
  await a.ask(...names.map((name) => parse(name, `SELECT '${name}' AS ${name}`)), SYNC);
  await switchServer();
  expect((await a.ask(...names.map((name) => run(name)), SYNC)).column).toEqual(names);
  expect((await a.run('s0')).column).toEqual(['s0']);
});

// The server's error carries a position in the text when it comes from a Parse, so the transcripts are not compared.
throughGateway('a replayed Parse that fails leaves no reply over', async ({ a, b, direct, switchServer }) => {
  await a.prepare('s', 'SELECT n FROM notes');
  await switchServer();
  await direct.ok('DROP TABLE notes');
  const reply = await a.ask(run('s'), unnamed('SELECT 1'), SYNC);
  expect([reply.kinds, reply.code]).toEqual([['ErrorResponse', 'ReadyForQuery'], '42P01']);
  for (const client of [b, a]) {
    expect((await client.query('SELECT 2')).kinds).toEqual([
      'RowDescription',
      'DataRow',
      'CommandComplete',
      'ReadyForQuery',
    ]);
  }
  await a.ok('CREATE TABLE notes AS SELECT 5 AS n');
  expect((await a.run('s')).column).toEqual(['5']);
});
