import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DataTypes, Sequelize } from 'sequelize';
import { expect, test } from 'vitest';
import { run, useEmbedded } from './embedded.js';

const embedded = useEmbedded();

test('psql lists and describes', async () => {
  await embedded.psql(
    'create table maker (id int primary key)',
    "create table item (id int primary key, name text not null default 'x', price numeric(8, 2) check (price > 0), maker int references maker (id))",
    'create index item_name on item (name)',
    'create view cheap as select * from item',
    'create schema far',
    'create table far.away (a int)',
  );
  expect(await embedded.psql('\\dt')).toContain('public|item|table|ada\npublic|maker|table|ada\n(2 rows)');
  expect(await embedded.psql('\\dt far.*')).toContain('far|away|table|ada\n(1 row)');
  expect(await embedded.psql('\\dv')).toContain('public|cheap|view|ada\n(1 row)');
  expect(await embedded.psql('\\di')).toContain('public|item_name|index|ada|item\n');
  expect(await embedded.psql('\\dn')).toMatch(/far\|ada\n.*public\|ada/s);
  expect(await embedded.psql('\\l')).toContain('sluice|ada|UTF8');
  const item = await embedded.psql('\\d item');
  expect(item).toContain("id|integer||not null|\nname|text||not null|'x'\nprice|numeric(8,2)|||\n");
  expect(item).toMatch(/PRIMARY KEY, art \(id\).*"item_name" art.*CHECK.*FOREIGN KEY \(maker\)/s);
  expect(await embedded.psql('\\d+ maker')).toMatch(/Referenced by:\n.*TABLE "item"/);
  expect(await embedded.psql('\\d+ cheap')).toMatch(/View definition:\n SELECT/);
});

test("psql's \\copy makes a round trip", async () => {
  const [from, to] = [join(embedded.files, 'in.csv'), join(embedded.files, 'out.csv')];
  const lines = Array.from({ length: 20_000 }, (_, n) => `${n},"é,\n${n}",\\x00ff,"{1,NULL}",2020-01-01 00:00:00+00\n`);
  writeFileSync(from, `\ufeff${lines.join('')}`);
  await embedded.psql(
    'create table trip (id int, v text, b bytea, l int[], seen timestamptz)',
    `\\copy trip from '${from}' csv`,
    `\\copy (select * from trip order by id) to '${to}' csv`,
  );
  expect(readFileSync(to, 'utf8') === lines.join('')).toBe(true);
});

test('pgbench fills its tables and runs in each mode', async () => {
  await embedded.program('pgbench', '-i', '-q');
  for (const mode of ['simple', 'extended', 'prepared']) {
    expect(await embedded.program('pgbench', '-t', '10', '-M', mode)).toContain('actually processed: 10/10');
  }
  const books =
    'select count(*) as n, sum(abalance) = (select sum(tbalance) from pgbench_tellers) as even from pgbench_accounts';
  expect(await embedded.endpoint.query(books)).toEqual([{ n: '100000', even: true }]);
});

test('node-postgres', async () => {
  const row = { id: 1, seen: new Date(1e12 + 1), b: Buffer.of(0, 255), l: ['a"', null], j: { a: [1] }, ok: true };
  await embedded.endpoint.query('create table n (id int, seen timestamptz, b bytea, l text[], j json, ok boolean)');
  await embedded.endpoint.query('insert into n values ($1, $2, $3, $4, $5, $6)', Object.values(row));
  expect(await embedded.endpoint.query('select * from n where id = any($1)', [[1, 2]])).toEqual([row]);
});

const PSYCOPG = `
import sys, uuid, psycopg
from datetime import *
from decimal import Decimal
values = [True, 7, 2**62, 10**30, 0.1, Decimal('-1234.5600'), 'é', b'\\0\\xff', date(1, 1, 1), time(1, 2, 3, 4),
  datetime(2020, 1, 2, 3, 4, 5, 6), datetime(2020, 1, 2, tzinfo=timezone.utc), timedelta(-1, 2, 3), uuid.uuid4(), [1, None]]
with psycopg.connect(sys.argv[1], sslmode='disable', gssencmode='disable') as db:
    for mark, binary in (('%t', False), ('%b', True)):
        for value in values:
            got = db.execute('select ' + mark, [value], binary=binary).fetchone()[0]
            assert got == value, (got, value)
    db.execute('create table p (a int primary key)')
    db.cursor().executemany('insert into p values (%s)', [[n] for n in range(20)])
    db.commit()
    try:
        db.execute('insert into p values (%s)', [1])
    except psycopg.errors.UniqueViolation:
        db.rollback()
    print(db.execute('select count(*) from p').fetchone()[0])
`;

test('psycopg, in text and binary', async () => {
  expect((await run('/usr/bin/python3', ['-c', PSYCOPG, embedded.endpoint.url()])).stdout).toBe('20\n');
});

test('Sequelize logs in, writes and reads', async () => {
  await embedded.psql('create table posts (id int primary key, views int, seen timestamptz)');
  const db = new Sequelize(embedded.endpoint.url(), { logging: false, timezone: '+02:00' });
  try {
    const Post = db.define('post', { views: DataTypes.INTEGER, seen: DataTypes.DATE }, { timestamps: false });
    const seen = new Date('2020-01-01T00:00:00Z');
    await Post.create({ id: 1, views: 1, seen });
    await Post.increment('views', { where: { id: 1 } });
    expect(await Post.findAll({ raw: true })).toEqual([{ id: 1, views: 2, seen }]);
    expect(await db.query("select current_setting('TimeZone') as zone", { plain: true })).toEqual({
      zone: 'Etc/GMT-2',
    });
  } finally {
    await db.close();
  }
});

test('texts of every length arrive whole, stored or computed, in any order', async () => {
  const textOf = (i: number) => (i % 7 === 0 ? null : `${'é'.repeat(i % 23)}${i % 5 === 0 ? '' : i}`);
  const text = "CASE WHEN i % 7 > 0 THEN repeat('é', i % 23) || CASE WHEN i % 5 > 0 THEN i::text ELSE '' END END";
  await embedded.psql(`CREATE TABLE texts AS SELECT i, ${text} AS s FROM range(9000) t(i)`, 'CHECKPOINT');
  const client = await embedded.connect();
  for (const rest of ['', 'WHERE i % 3 = 1', 'ORDER BY i * 7919 % 9001']) {
    const { rows } = await client.query(
      `SELECT i::int, s, ${text} AS t, 'the same in every row' AS u FROM texts ${rest}`,
    );
    expect(rows.length).toBeGreaterThanOrEqual(3000);
    expect(rows).toEqual(rows.map(([i]) => [i, textOf(Number(i)), textOf(Number(i)), 'the same in every row']));
  }
});
