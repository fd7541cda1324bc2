import { expect } from 'vitest';
import { CAN, le, sized } from '../../support/mysql/bytes.js';
import { USUAL_CAPABILITIES } from '../../support/mysql/client.js';
import { execute, type Typed } from '../../support/mysql/commands.js';
import { POOL_SIZE, useStack } from '../../support/mysql/stack.js';
import type { Stage } from '../../support/mysql/stage.js';
import { IS_MARIADB } from '../../support/mysql-server.js';
import { BUMP, COUNTERS, connectAll, double, merge, race, type Sent, times } from './support.js';

// Each story runs its statements one after another on the server, and then together through the gateway.

const SCHEMA = `
  CREATE TABLE posts (
    id int AUTO_INCREMENT PRIMARY KEY, slug varchar(20) NOT NULL UNIQUE, views bigint NOT NULL DEFAULT 0,
    likes int, stock int unsigned NOT NULL DEFAULT 10, small tinyint NOT NULL DEFAULT 124, price decimal(12,2) DEFAULT 1.10,
    updated_at datetime(3), day date, deleted_at datetime, KEY (views));
  INSERT INTO posts (id, slug, likes) VALUES (7, 'Home', 0), (8, 'empty', NULL);`;
const stack = useStack({ schema: SCHEMA + COUNTERS, set: { [POOL_SIZE]: 8 } });
const { sameAsDirect } = stack;

const ALL = 'SELECT id, slug, views, likes, stock, small, price, day FROM posts ORDER BY slug';
const STAMP = 'SELECT updated_at FROM posts WHERE id = 7';
const four = (make: (amount: number) => Sent): Sent[] => times(4, (index) => make(index + 1));
const stamp = (second: number): string => `2026-03-04 05:06:0${second}.250`;

async function texts(stage: Stage): Promise<void> {
  const clients = await connectAll(stage, 4);
  const table = `${stage.database}.posts`;
  const shapes: ((n: number) => string)[] = [
    () => 'UPDATE posts SET views = views + 1, updated_at = NOW(3) WHERE id = 7',
    (n) => `UPDATE posts SET views = views + ${n} WHERE slug = 'Home' /* request ${n} */`,
    (n) => `update \`posts\` set \`views\` = \`views\` + ${n}, \`updated_at\` = CURRENT_TIMESTAMP where \`id\` = 7`,
    (n) => `UPDATE \`posts\` SET \`views\` = (\`posts\`.\`views\` + ${n}) WHERE (\`posts\`.\`id\` = 7 AND 1=1)`,
    (n) =>
      `UPDATE posts SET posts.views = COALESCE(views, 0) + ${n}, posts.likes = COALESCE(likes, 0) - 2 WHERE posts.id = 8`,
    (n) => `UPDATE ${table} SET views = (${table}.views + ${n}) WHERE (${table}.id IN (7) AND 1=1)`,
    (n) => `UPDATE posts SET likes = likes + CAST(${n} AS SIGNED) WHERE id IN (7) AND deleted_at IS NULL`,
    (n) => `UPDATE posts SET price = price + 0.${n}5, views = views-'${n}' WHERE id = '7' LIMIT 1`,
    (n) => `UPDATE /*! posts */ SET likes = likes +/*!${n}*/ WHERE id = 7 /*!999999 AND 5 = 6 */;`,
    (n) => `UPDATE posts SET views = views + ${n} WHERE id = 7 AND deleted_at IS NOT NULL`,
    (n) => `UPDATE \`posts\` SET \`views\`=\`views\`+ ${n},\`updated_at\`='${stamp(n)}' WHERE \`id\` = 7`,
  ];
  for (const shape of shapes) await merge(stage, clients, 'posts', four(shape));
  await stage.a.ok(ALL);
  expect(await stage.a.value(STAMP)).toBe(stamp(4));
}

sameAsDirect('texts merge in every shape', texts);
sameAsDirect('texts merge for clients that count found rows and track their sessions', texts, {
  capabilities: USUAL_CAPABILITIES | CAN.foundRows | CAN.sessionTrack,
});

sameAsDirect('prepared statements merge, whatever types they bind', async (stage) => {
  const clients = await connectAll(stage, 4);
  const tiny = (value: number): Typed => ({ type: 1, bytes: le(1, value) });
  const decimal = (text: string): Typed => ({ type: 246, bytes: sized(text) });
  const moment = (second: number): Typed => ({ type: 12, bytes: Buffer.of(7, 0xea, 7, 3, 4, 5, 6, second) });
  const add = 'UPDATE posts SET views = views + ? WHERE id = ?';
  const shapes: ((n: number) => Sent)[] = [
    (n) => [add, [n, 7]],
    (n) => [add, [-n, '7']],
    (n) => [add, [double(n), double(7)]],
    (n) => [add, [`${n}`, 7]],
    (n) => [add, [tiny(100 + n), tiny(7)]],
    (n) => [add, [{ type: 8, unsigned: true, bytes: le(8, n) }, 7]],
    () => ['UPDATE posts SET views = views + 1 WHERE id = 7', []],
    (n) => ['UPDATE posts SET day = ?, likes = likes + 1, updated_at = ? WHERE slug = ?', [null, stamp(n), 'Home']],
    (n) => ['UPDATE posts SET price = price - ? WHERE id = 7', [decimal(`0.0${n}`)]],
    (n) => ['UPDATE posts SET stock = stock + ? WHERE id = ? AND stock >= ?', [-n, 7, n]],
    (n) => ['UPDATE posts SET views = views + 2, updated_at = ? WHERE id = ?', [moment(n), 7]],
  ];
  for (const shape of shapes) await merge(stage, clients, 'posts', four(shape));
  await stage.a.ok(ALL);
  expect(await stage.a.value(STAMP)).toBe('2026-03-04 05:06:04.000');
});

sameAsDirect('each client gets its own LAST_INSERT_ID, and keeps it', async (stage) => {
  const clients = await connectAll(stage, 4);
  const next = (amount: string): string => `UPDATE posts SET views = LAST_INSERT_ID(views + ${amount}) WHERE id = 7`;
  const ids = async (sent: Sent[]): Promise<string[]> =>
    (await merge(stage, clients, 'posts', sent)).map(({ end }) => end.insertId);
  expect(await ids(four((n) => next(`${n}`)))).toEqual(['1', '3', '6', '10']);
  expect(await ids(four((n) => [next('?'), [-n]]))).toEqual(['9', '7', '4', '0']);
  await stage.a.ok('UPDATE posts SET views = 9007199254740992 WHERE id = 7');
  expect((await ids(four(() => next('1')))).at(2)).toBe('9007199254740995');
  await ids(four(() => `${next('1')} AND deleted_at IS NOT NULL`));
  await ids(four(() => 'UPDATE posts SET views = views + 1 WHERE id = 7'));
  expect(await clients[2]?.value('SELECT LAST_INSERT_ID()')).toBe('9007199254740995');
  const upsert = "INSERT INTO posts (slug) VALUES ('empty') ON DUPLICATE KEY UPDATE views = LAST_INSERT_ID(views + 1)";
  expect(await ids(four(() => upsert))).toEqual(['1', '2', '3', '4']);
  expect(await stage.a.value('SELECT LAST_INSERT_ID()')).toBe('0');
});

sameAsDirect(
  'upserts merge on a row that exists',
  async (stage) => {
    const clients = await connectAll(stage, 4, 'SELECT LAST_INSERT_ID(99)');
    const into = (value: string): string => `INSERT INTO posts (slug, likes) VALUES ('Home', ${value})`;
    const shapes: ((n: number) => Sent)[] = [
      () => `${into('1')} ON DUPLICATE KEY UPDATE likes = likes + 1`,
      (n) => `${into(`${n}`)} ON DUPLICATE KEY UPDATE likes = likes + VALUES(likes), updated_at = NOW()`,
      (n) => [`${into('?')} ON DUPLICATE KEY UPDATE likes = likes + VALUES(likes)`, [double(n)]],
      (n) => [`${into('0')} ON DUPLICATE KEY UPDATE views = views + ?`, [double(n)]],
    ];
    if (!IS_MARIADB)
      shapes.push((n) => `${into(`${n}`)} AS new ON DUPLICATE KEY UPDATE likes = posts.likes + new.likes`);
    for (const shape of shapes) await merge(stage, clients, 'posts', four(shape));
    await race(stage, clients, 'posts', four(shapes[1] as (n: number) => Sent));
    for (const client of clients) await client.ok('SHOW WARNINGS');
    await stage.a.ok(ALL);
  },
  { capabilities: USUAL_CAPABILITIES | CAN.foundRows | CAN.sessionTrack },
);

sameAsDirect('stock is never oversold, and nobody is refused while enough is left', async (stage) => {
  const clients = await connectAll(stage, 6);
  const take = (n: string): string => `UPDATE posts SET stock = stock - ${n} WHERE id = 7 AND stock >= ${n}`;
  const won = async (sent: Sent[]): Promise<string> =>
    (await race(stage, clients, 'posts', sent)).replies.map(({ end }) => end.affected).join('');
  await merge(stage, clients, 'posts', [take('1'), take('2'), take('1')]);
  expect(await won([1, 2, 3, 4, 9, 7].map((n) => [take('?'), [double(n), double(n)]]))).toBe('111000');
  await stage.a.ok('UPDATE posts SET stock = 1 WHERE id = 7');
  expect(await won(times(6, () => 'UPDATE posts SET stock = stock - 1 WHERE id = 7 AND stock > 0'))).toBe('100000');
  await stage.a.ok(ALL);
});

sameAsDirect('a sum that does not fit fails, or is clipped, only for those that pass the limit', async (stage) => {
  const clients = await connectAll(stage, 5);
  const bumps = times(5, () => 'UPDATE posts SET small = small + 1 WHERE id = 7');
  const strict = await race(stage, clients, 'posts', bumps);
  expect(strict.replies.map(({ code }) => code)).toEqual([undefined, undefined, undefined, 1264, 1264]);
  for (const client of clients) await client.ok("SET sql_mode = ''");
  await stage.a.ok('UPDATE posts SET small = 119 WHERE id = 7');
  await merge(stage, clients, 'posts', bumps);
  const lenient = await race(stage, clients, 'posts', bumps);
  expect(lenient.replies.map(({ end }) => end.warnings)).toEqual([0, 0, 0, 1, 1]);
  for (const client of clients) await client.ok('SHOW WARNINGS');
  await stage.a.ok(ALL);
});

sameAsDirect('a stored value from which steps and their sum differ is not summed', async (stage) => {
  const clients = await connectAll(stage, 4);
  const from = async (start: string, sent: Sent): Promise<void> => {
    await stage.a.ok(`UPDATE posts SET views = ${start} WHERE id = 8`);
    await race(
      stage,
      clients,
      'posts',
      four(() => sent),
    );
    await stage.a.ok(ALL);
  };
  await from('0', `UPDATE posts SET likes = likes + 1, updated_at = '${stamp(1)}' WHERE id = 8`);
  await from('-2', 'UPDATE posts SET views = LAST_INSERT_ID(views + 1) WHERE id = 8');
  await from('-2', ['UPDATE posts SET views = views + ? WHERE id = 8', [{ type: 8, unsigned: true, bytes: le(8, 1) }]]);
  await from('2', ['UPDATE posts SET views = views - ? WHERE id = 8', [{ type: 8, unsigned: true, bytes: le(8, 1) }]]);
  await from('9007199254740992', ['UPDATE posts SET views = views + ? WHERE id = 8', [double(1)]]);
  await from('9007199254740992', "UPDATE posts SET views = views + '1' WHERE id = 8");
  await from('0', ['UPDATE posts SET price = price + ? WHERE id = 8', [double(0.004)]]);
  await from('0', 'UPDATE posts SET views = views + 0.4 WHERE id = 8');
});

sameAsDirect('a time that the server would refuse or warn about is not hidden by a later one', async (stage) => {
  const clients = await connectAll(stage, 4);
  const set = (column: string, values: string[]): Sent[] =>
    values.map((value) => `UPDATE posts SET views = views + 1, ${column} = '${value}' WHERE id = 7`);
  const { replies } = await race(
    stage,
    clients,
    'posts',
    set('updated_at', [stamp(1), '2026-02-30 00:00:00', '2026-03-04 05:06:07Z!', stamp(2)]),
  );
  expect(replies.map(({ code }) => code)).toEqual([undefined, 1292, 1292, undefined]);
  await race(stage, clients, 'posts', set('day', ['2026-03-04', '2026-03-04 05:06:07', '2026-03-04', '2026-03-04']));
  await stage.a.ok(ALL);
});

sameAsDirect('two spellings of one key, and sessions with other settings, still add up', async (stage) => {
  const clients = await connectAll(stage, 6);
  const bump = (slug: string): string => `UPDATE posts SET views = views + 1 WHERE slug = '${slug}'`;
  await race(stage, clients, 'posts', ['Home', 'HOME', 'Home', 'HOME', 'home', 'Home'].map(bump));
  for (const client of clients.slice(3)) await client.ok("SET time_zone = '+05:00'");
  const { writes } = await race(
    stage,
    clients,
    'posts',
    times(6, () => bump('Home')),
  );
  expect(writes).toBe(stage.isDirect ? 6 : 3);
  expect(await stage.a.value('SELECT views FROM posts WHERE id = 7')).toBe('12');
});

sameAsDirect('the replies that the gateway writes for a strategy are those of the server', async (stage) => {
  const { a, b, connect, direct, isDirect } = stage;
  const admin = await connect({ ...stack.server.login, database: stage.database });
  const upsert = 'INSERT INTO c (id, n) VALUES (1, 1) ON DUPLICATE KEY UPDATE n = n + 1';
  const choose = async (strategy: string, options = '{}'): Promise<void> => {
    const call = `CALL sluice.set_counter_strategy('c', 'n', '${strategy}', '${options}')`;
    if (!isDirect) await admin.offRecord(() => admin.ok(call));
  };
  const prepared = execute(await a.prepare('UPDATE c SET n = n + ? WHERE id = ?'), [1, 1]);
  const after = 'SELECT ROW_COUNT(), LAST_INSERT_ID()';

  await choose('window', '{"window_ms": 10000}');
  await a.ok(BUMP, BUMP, after, prepared, prepared);
  expect(Number(await direct.value('SELECT n FROM c WHERE id = 1')) < 4).toBe(!isDirect);
  await a.ok(after, upsert, upsert, after);
  expect(await b.value('SELECT n FROM c WHERE id = 1')).toBe('6');

  await choose('shard');
  await a.ok(BUMP, BUMP, after, 'BEGIN', BUMP, after, 'ROLLBACK', 'SET autocommit = 0', BUMP, 'COMMIT', BUMP);
  // The open transaction holds a slot, and not the row.
  if (!isDirect) await direct.ok('SELECT n FROM c WHERE id = 1 FOR UPDATE NOWAIT');
  await a.ok('COMMIT');
  expect(await b.value('SELECT n FROM c WHERE id = 1')).toBe('10');
  await choose('merge');
});
