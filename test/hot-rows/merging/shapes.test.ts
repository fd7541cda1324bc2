import { expect } from 'vitest';
import { bind, describePortal, execute, int16, int32, parse, SYNC } from '../../support/messages.js';
import { POOL_SIZE, useStack } from '../../support/stack.js';
import type { Stage } from '../../support/stage.js';
import { type Act, hotRow, inOrder } from './support.js';

const stack = useStack({ set: { [POOL_SIZE]: 8 } });

const TABLE = `DROP TABLE IF EXISTS posts; CREATE TABLE posts (id int PRIMARY KEY, name text UNIQUE, views bigint, likes int,
  stock int NOT NULL DEFAULT 10 CHECK (stock >= 0), price numeric(10,2), free numeric, ratio float8,
  updated_at timestamptz(3), seen timestamp, deleted_at timestamp, twice bigint GENERATED ALWAYS AS (views * 2) STORED)`;
const ROW = `DELETE FROM posts; INSERT INTO posts (id, name, views, price, free, ratio) VALUES (1, 'home', 100, 0.05, 1.5, 0)`;
const SIZE = 6;

const contentOf = ({ messages }) => messages.map(({ kind, fields }) => [kind, ...fields]);

/** The same statements one after another on the server, and all at once through the gateway. */
async function compare(stage: Stage, actOf: (turn: number) => Act, prepared?: [string, number[]?], setUp = ROW) {
  const { a, direct, crowd, hold, blocked, database } = stage;
  const acts = Array.from({ length: SIZE }, (_, turn) => actOf(turn + 1));
  const clients = await crowd(SIZE);
  const state = 'SELECT id, views, likes, stock, price, free, ratio, seen, twice FROM posts ORDER BY id';
  await a.ok(TABLE, setUp);
  if (prepared) for (const client of [direct, ...clients]) await client.prepare('s', ...prepared);
  const expected = [];
  for (const act of acts) expected.push(contentOf(await act(direct)));
  const final = (await direct.ok(state)).rows;

  await acts[0](clients[0]);
  await direct.ok(setUp);
  const release = await hold('LOCK posts IN SHARE MODE');
  const replies = await inOrder(a, clients, acts);
  await blocked(1);
  await release();
  expect((await Promise.all(replies)).map(contentOf)).toEqual(expected);
  expect((await direct.ok(state)).rows).toEqual(final);
  const { updates, reason } = await hotRow(stack.gateway, database, 'posts');
  return { updates: updates - 1, reason };
}

const simple = (sqlOf: (turn: number) => string) => (turn: number) => (client) => client.query(sqlOf(turn));
const bound = (sql: string, valuesOf: (turn: number) => unknown[]) => (turn: number) => (client) =>
  client.extended(sql, valuesOf(turn).map(String));
const time = (turn: number) => `2026-03-0${turn} 10:00:0${turn}.12${turn} +02:00`;

const MERGED: Record<string, (turn: number) => Act> = {
  'by hand': simple(() => 'UPDATE posts SET views = views + 1, updated_at = now() WHERE id = 1'),
  'a unique text key': simple((n) => `UPDATE posts SET views = ${n} + views WHERE name = 'home' RETURNING views`),
  Knex: bound('update "posts" set "views" = "views" + $1, "updated_at" = CURRENT_TIMESTAMP where "id" = $2', (n) => [
    n,
    1,
  ]),
  Sequelize: simple(
    (n) =>
      `UPDATE "posts" SET "views"="views"+ ${n},"updated_at"='${time(n)}', seen = '${time(n)}' WHERE "id" = 1
       RETURNING id, views, updated_at, seen`,
  ),
  Django: simple((n) => `UPDATE "posts" SET "views" = ("posts"."views" + ${n}) WHERE "posts"."id" = 1;`),
  Prisma: bound(
    `UPDATE "public"."posts" SET "views" = ("public"."posts"."views" + $1) WHERE ("public"."posts"."id" = $2 AND 1=1)
     RETURNING "public"."posts"."id", "public"."posts"."views" AS v`,
    (n) => [n, 1],
  ),
  Rails: bound(
    'UPDATE "posts" SET "likes" = COALESCE("likes", 0) + $1, "views" = COALESCE("views", 0) - $2 WHERE "posts"."id" = $3 RETURNING likes, views',
    (n) => [n, 2 * n, 1],
  ),
  'casts and soft delete': bound(
    'UPDATE posts p SET views = p.views + $1::INTEGER WHERE id IN ($2) AND deleted_at IS NULL',
    (n) => [n, 1],
  ),
  'negative amounts': simple((n) => `UPDATE posts SET views = views + -${n}0 WHERE id = 1 RETURNING views`),
  'a counter that is null': simple(() => 'UPDATE posts SET likes = likes + 1 WHERE id = 1 RETURNING likes'),
  decimals: simple(
    (n) => `UPDATE posts SET price = price - 0.0${n}, free = free + ${n}.25 WHERE id = 1 RETURNING price, free`,
  ),
  'stock that lasts': bound(
    'UPDATE posts SET stock = stock - $1 WHERE id = $2 AND stock >= $1 RETURNING stock',
    (n) => [1 + (n % 2), 1],
  ),
  'upsert without columns': simple(
    (n) =>
      `INSERT INTO posts VALUES (1, DEFAULT, ${n}) ON CONFLICT (id) DO UPDATE SET views = posts.views + excluded.views`,
  ),
  upsert: bound(
    `INSERT INTO posts (id, views, seen) VALUES ($1, $2, $3) ON CONFLICT (id)
     DO UPDATE SET views = posts.views + EXCLUDED.views, seen = EXCLUDED.seen RETURNING views, seen`,
    (n) => [1, n, time(n)],
  ),
};

for (const [title, actOf] of Object.entries(MERGED)) {
  stack.throughGateway(`merges: ${title}`, async (stage) => {
    expect(await compare(stage, actOf)).toEqual({ updates: 2, reason: null });
  });
}

stack.throughGateway('merges a prepared statement with binary values and results', async (stage) => {
  const micros = (turn: number) => Buffer.concat([int32(190_000), int32(turn * 1000)]);
  const sql =
    'UPDATE posts SET views = views + $1, price = price + $1, seen = $2 WHERE id = $3 RETURNING views, price, seen';
  const formats = { parameterFormats: [1], resultFormats: [1] };
  const actOf = (turn) => (client) =>
    client.ask(bind('s', [int16(20_000 + turn), micros(turn), int32(1)], formats), execute(), SYNC);
  expect(await compare(stage, actOf, [sql, [21, 1114, 23]])).toEqual({ updates: 2, reason: null });
});

stack.throughGateway('suspends the portal of a client that asks for one row', async (stage) => {
  const sql = 'UPDATE posts SET views = views + 1 WHERE id = 1 RETURNING views';
  const actOf = () => (client) => client.ask(parse('', sql), bind(), describePortal(), execute('', 1), SYNC);
  expect((await compare(stage, actOf)).updates).toBe(2);
});

stack.throughGateway('tells each that a missing row is missing', async (stage) => {
  await compare(
    stage,
    simple(() => 'UPDATE posts SET views = views + 1 WHERE id = 2 RETURNING views'),
  );
});

stack.throughGateway('fails only those that break a check', async (stage) => {
  await compare(
    stage,
    simple((n) => `UPDATE posts SET stock = stock - ${[1, 2, 8, 3, 9, 4][n - 1]} WHERE id = 1`),
  );
});

stack.throughGateway('fails only the one with an impossible time', async (stage) => {
  const day = (turn: number) => (turn === SIZE ? '2026-02-30' : `2026-02-0${turn}`);
  await compare(
    stage,
    simple((n) => `UPDATE posts SET views = views + 1, seen = '${day(n)}' WHERE id = 1`),
  );
});

stack.throughGateway('fails only those that overflow', async (stage) => {
  const sql = (n: number) => `UPDATE posts SET likes = COALESCE(likes, 0) + ${n % 2 ? n : 2_000_000_000} WHERE id = 1`;
  await compare(stage, simple(sql));
});

const UNMERGED: [reason: RegExp, sql: string, ddl?: string][] = [
  [/floating-point/, 'SET ratio = ratio + 0.1 WHERE id = 1'],
  [/rounded/, 'SET price = price + 0.005 WHERE id = 1'],
  [/rounded/, 'SET views = views + 0.5 WHERE id = 1'],
  [/generated from the counter/, 'SET views = views + 1 WHERE id = 1 RETURNING *'],
  [/returns an expression/, 'SET views = views + 1 WHERE id = 1 RETURNING views % 7'],
  [/depends on views/, 'SET views = views + 1 WHERE id = 1 AND views <> 103'],
  [/depends on twice/, 'SET views = views + 1 WHERE id = 1 AND twice < 206'],
  [/no ordinary column/, "SET views = views + 1 WHERE id = 1 AND xmin::text <> '1'"],
  [/neither a plain sum/, 'SET views = views + 1, likes = views WHERE id = 1'],
  [/unique key/, 'SET views = views + 1 WHERE stock = 10'],
  [/no fixed plan/, 'SET views = views + 1 WHERE id = 1.0'],
  [/posts_views_key/, 'SET views = views + 1 WHERE id = 1', 'ALTER TABLE posts ADD UNIQUE (views)'],
  [/odd/, 'SET views = views + 1 WHERE id = 1', 'ALTER TABLE posts ADD CONSTRAINT odd CHECK (views <> 3)'],
  [/late/, 'SET views = views + 1 WHERE id = 1', 'ALTER TABLE posts ADD CONSTRAINT late CHECK (views > 3) NOT VALID'],
  [/part/, 'SET views = views + 1 WHERE id = 1', 'CREATE UNIQUE INDEX part ON posts (likes) WHERE views > 3'],
  [/twice_key/, 'SET views = views + 1 WHERE id = 1', 'ALTER TABLE posts ADD UNIQUE (twice)'],
  [/row-level security/, 'SET views = views + 1 WHERE id = 1', 'ALTER TABLE posts ENABLE ROW LEVEL SECURITY'],
  [/rule/, 'SET views = views + 1 WHERE id = 1', 'CREATE RULE r AS ON UPDATE TO posts DO ALSO NOTIFY changed'],
  [/children/, 'SET views = views + 1 WHERE id = 1', 'CREATE TABLE child () INHERITS (posts)'],
  [
    /trigger/,
    'SET views = views + 1 WHERE id = 1',
    'CREATE TRIGGER t BEFORE UPDATE ON posts FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()',
  ],
];

stack.throughGateway('runs what cannot be summed as it is, and says why', async ({ a, database }) => {
  for (const [index, [, sql, ddl = '']] of UNMERGED.entries()) {
    const own = (text: string) => text.replaceAll('posts ', `posts${index} `).replaceAll('(posts)', `(posts${index})`);
    await a.ok(own(`${TABLE.split(';')[1]}; ${ROW.split(';')[1]}; ${ddl}`), own(`UPDATE posts ${sql}`));
  }
  const rows = await stack.gateway.query('SELECT * FROM sluice.hot_rows WHERE datname = $1', [database]);
  for (const [index, [reason, sql]] of UNMERGED.entries()) {
    const row = rows.find(({ table_name }) => table_name === `posts${index}`);
    expect(row?.not_merged_because?.replace(`posts${index}`, 'posts'), sql).toMatch(reason);
  }
});
