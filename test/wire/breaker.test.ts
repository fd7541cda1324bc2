import { expect } from 'vitest';
import { onEachEngine } from '../support/engines.js';
import { bind, execute, FLUSH, parse, run, SYNC, unnamed } from '../support/messages.js';
import { RERUN, setProperties, TAKING_LONG, THRESHOLD, totalsOf } from '../support/policies.js';

onEachEngine((test, engine) => {
  const { slow, endless } = TAKING_LONG[engine];

  test('each statement of a pipeline has the whole threshold', async ({ admin, a, queue }) => {
    await queue(-1, -1);
    await setProperties(admin, { [THRESHOLD]: 1 });
    a.send(unnamed('SELECT count(*) FROM items'), FLUSH);
    await new Promise((resolve) => setTimeout(resolve, 1200));
    const reply = await a.ask(
      unnamed('INSERT INTO notes VALUES (1), (2)'),
      unnamed(endless),
      unnamed('SELECT 7'),
      SYNC,
    );
    expect(reply).toMatchObject({ tags: ['SELECT 1', 'INSERT 0 2'], code: '57014', status: 'I' });
    expect(await a.value('SELECT count(*) FROM notes')).toBe('0');
  });

  test('a portal that is bound and run in separate steps is timed', async ({ admin, a, queue }) => {
    await queue(-1, -1);
    await setProperties(admin, { [THRESHOLD]: 0.3 });
    a.send(parse('', endless), bind(), FLUSH);
    await new Promise((resolve) => setTimeout(resolve, 500));
    const reply = await a.ask(execute(), SYNC);
    expect(reply.kinds).toEqual(['ParseComplete', 'BindComplete', 'ErrorResponse', 'ReadyForQuery']);
  });

  test('a failed Bind is no longer timed, however late its Sync comes', async ({ admin, a, queue }) => {
    await queue(-1, -1);
    await setProperties(admin, { [THRESHOLD]: 0.2, big_query_watch_sec: 60 });
    for (const _ of [1, 2]) {
      a.send(parse('', 'SELECT count(*) FROM items'), bind('', ['one too many']), FLUSH);
      await new Promise((resolve) => setTimeout(resolve, 300));
      expect((await a.ask(SYNC)).code).toBe('08P01');
    }
    expect(await a.value('SELECT count(*) FROM items')).toBe('2');
  });

  test('a portal counts once against the rate, however often it is fetched from', async ({ admin, a, queue }) => {
    await queue(-1, -1);
    await setProperties(admin, { max_rate_per_sec: 0.1 });
    const reply = await a.ask(parse('', 'SELECT * FROM items'), bind(), FLUSH, execute('', 1), FLUSH, execute(), SYNC);
    expect([reply.code, reply.rows.length]).toEqual([undefined, 2]);
    expect(await a.error('SELECT * FROM items')).toBe('53000');
  });

  test('a rerun sends the very messages of one ordinary execution', async (desk) => {
    const { admin, a, b, gateway } = desk;
    const withValue = `SELECT $1::text || x FROM (${slow}) t(x)`;
    const story = async (client) => [
      await client.query(slow),
      await client.extended(withValue, ['v']),
      await client.ask(parse('named', withValue), run('named', ['w']), SYNC),
      await client.run('named', ['x']),
    ];
    const plain = await story(b);
    await desk.queue(1, -1);
    await setProperties(admin, { [THRESHOLD]: 0.02, [RERUN]: true });
    expect(await story(a)).toEqual(plain);
    expect(await totalsOf(gateway)).toMatchObject({ rerun: 4, killed: 0, running: 0 });
  });
});
