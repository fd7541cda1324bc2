import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bind, describePortal, describeStatement, execute, parse, SYNC } from '../support/messages.js';
import { runProgram } from '../support/run-program.js';
import { useTrinoGateway } from './stage.js';

const stage = useTrinoGateway();

/** Trino's expression, and PostgreSQL's type and text. */
const VALUES: readonly (readonly [string, number, string | null])[] = [
  ['true', 16, 't'],
  ["TINYINT '-128'", 21, '-128'],
  ['2147483647', 23, '2147483647'],
  ['9007199254740993', 20, '9007199254740993'],
  ["BIGINT '-9223372036854775808'", 20, '-9223372036854775808'],
  ['CAST(NULL AS bigint)', 20, null],
  ["REAL '0.1'", 700, '0.1'],
  ['1e0', 701, '1'],
  ['1e7', 701, '10000000'],
  ['1e300', 701, '1e+300'],
  ['-0e0', 701, '-0'],
  ['nan()', 701, 'NaN'],
  ['-infinity()', 701, '-Infinity'],
  ["DECIMAL '12345678901234567890123456789.012345670'", 1700, '12345678901234567890123456789.012345670'],
  ["DECIMAL '-0.00000001'", 1700, '-0.00000001'],
  ['CAST(0 AS decimal(30, 20))', 1700, '0.00000000000000000000'],
  [`'é "😀" \\ ],"stats":{' || chr(10)`, 25, 'é "😀" \\ ],"stats":{\n'],
  ["CAST('a' AS char(3))", 25, 'a  '],
  ["X'00ff'", 17, '\\x00ff'],
  [`JSON '{"a": 9007199254740993}'`, 114, '{"a":9007199254740993}'],
  ["UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59'", 2950, '12151fd2-7586-11e9-8f9e-2a86e4085a59'],
  ["IPADDRESS '::1'", 25, '::1'],
  ["DATE '2024-02-29'", 1082, '2024-02-29'],
  ["DATE '-0001-01-01'", 1082, '0002-01-01 BC'],
  ["DATE '12345-01-01'", 1082, '12345-01-01'],
  ["TIME '01:02:00.000'", 1083, '01:02:00'],
  ["TIME '01:02:03.5-03:30'", 1266, '01:02:03.5-03:30'],
  ["TIMESTAMP '2020-01-02 03:04:10.123450'", 1114, '2020-01-02 03:04:10.12345'],
  ["TIMESTAMP '2020-01-02 03:04:05.123456789'", 25, '2020-01-02 03:04:05.123456789'],
  ["TIMESTAMP '2020-07-01 12:00:00.000001 Europe/Berlin'", 1184, '2020-07-01 10:00:00.000001+00'],
  ["INTERVAL -'1-2' YEAR TO MONTH", 1186, '-1 years -2 mons'],
  ["INTERVAL '2 03:04:05.678' DAY TO SECOND", 1186, '2 days 03:04:05.678'],
  ['ARRAY[9007199254740993, NULL]', 1016, '{9007199254740993,NULL}'],
  [`ARRAY['a"b', 'NULL', '']`, 1009, '{"a\\"b","NULL",""}'],
  ["ARRAY[DATE '2020-01-01']", 1182, '{2020-01-01}'],
  ['ARRAY[ARRAY[1], ARRAY[2, 3]]', 114, '[[1],[2,3]]'],
  ["MAP(ARRAY['data'], ARRAY[ARRAY[9007199254740993]])", 114, '{"data":[9007199254740993]}'],
  ["CAST(ROW(1.50, 'x') AS row(price decimal(3, 2), tag varchar))", 114, '{"price":1.50,"tag":"x"}'],
  ["ROW(1, nan(), JSON '[1]')", 114, '[1,"NaN",[1]]'],
];
const ALL = `SELECT ${VALUES.map(([sql]) => sql)}`;

test('every type arrives exactly', async () => {
  const client = await stage.endpoint.connect({ types: { getTypeParser: () => (text: string) => text } });
  const { fields, rows } = await client.query({ text: ALL, rowMode: 'array' });
  await client.end();
  expect(VALUES.map(([sql], index) => [sql, fields[index]?.dataTypeID, rows[0]?.[index]])).toEqual(VALUES);
});

test('rows that are decoded read the same as rows that are copied', async () => {
  const client = await stage.connect();
  // One binary column sends the whole row the other way.
  const resultFormats = [...VALUES.map(() => 0), 1];
  const reply = await client.ask(parse('', `${ALL}, 'x'`), bind('', [], { resultFormats }), execute(), SYNC);
  expect(reply.rows).toEqual([...(await client.ok(`${ALL}, 'x'`)).rows]);
});

test('a statement is described as it then runs', async () => {
  const client = await stage.connect();
  const described = await client.ask(parse('s', ALL), describeStatement('s'), SYNC);
  const run = await client.ask(bind('s'), describePortal(), execute(), SYNC);
  expect(run.tags).toEqual(['SELECT 1']);
  expect(described.all('RowDescription')).toEqual(run.all('RowDescription'));
});

test("instants are shown in the client's time zone, which is Trino's too", async () => {
  const client = await stage.connect({ TimeZone: 'Asia/Kolkata' });
  const sql = "SELECT current_timezone(), TIMESTAMP '2020-01-01 00:00:00 UTC'";
  expect((await client.ok(sql)).rows).toEqual([['Asia/Kolkata', '2020-01-01 05:30:00+05:30']]);
  const twice = await client.ok("SELECT TIMESTAMP '2020-10-25 02:30:00 Europe/Berlin'");
  expect(twice.field('NoticeResponse', 'M')).toContain('occurs twice');
  await client.ok("SET TimeZone = 'EST'");
  expect((await client.ok("SELECT hour(from_unixtime(0)), TIMESTAMP '2020-07-01 12:00:00 UTC'")).rows).toEqual([
    ['19', '2020-07-01 07:00:00-05'],
  ]);
});

test('any text stays text as a parameter', async () => {
  const odd = ["'", "''); --", '?', '$1', '\\', '/*', '\n', '', ',"data":[', '😀'];
  const unit = fc.oneof(fc.constantFrom(...odd), fc.string({ unit: 'grapheme', maxLength: 2 }));
  const texts = [...odd, ...fc.sample(fc.string({ unit }), { seed: 7, numRuns: 60 })];
  const client = await stage.endpoint.connect();
  const text = `SELECT ${texts.map((_, index) => `$${index + 1}`)}`;
  expect((await client.query({ text, values: texts, rowMode: 'array' })).rows).toEqual([texts]);
  await client.end();
});

test('node-postgres: parameters get the types of their places', async () => {
  const { endpoint } = stage;
  const sql = `SELECT orderkey, '$1?' AS "$2" FROM orders
    WHERE orderkey < $2 AND orderdate > $1 AND totalprice > $3 AND orderkey <> $2 ORDER BY 1 LIMIT $4`;
  expect(await endpoint.query(sql, ['1996-01-01', 5, 0.5, 1])).toEqual([{ orderkey: '1', $2: '$1?' }]);
  expect(
    await endpoint.query('SELECT name FROM region WHERE contains(CAST($1 AS array(bigint)), regionkey)', [[2]]),
  ).toEqual([{ name: 'ASIA' }]);
  await expect(endpoint.query('SELECT 1 FROM orders WHERE orderkey = $1', ['1 OR true'])).rejects.toMatchObject({
    code: '22P02',
  });

  for (const type of ['timestamp(3)', 'time(3)']) {
    await expect(endpoint.query(`SELECT CAST($1 AS ${type})`, ['2020-01-01 03:00 PM'])).rejects.toMatchObject({
      code: '22007',
    });
  }

  const row = {
    id: '9007199254740993',
    seen: new Date(1e12 + 1),
    b: Buffer.of(0, 255),
    l: ['a"', null],
    j: { a: [1] },
    ok: true,
    price: '1.50',
    none: null,
  };
  await endpoint.query('DROP TABLE IF EXISTS memory.default.node_values');
  await endpoint.query(`CREATE TABLE memory.default.node_values (id bigint, seen timestamp(3) with time zone, b varbinary,
    l array(varchar), j json, ok boolean, price decimal(5, 2), none date)`);
  await endpoint.query(
    'INSERT INTO memory.default.node_values VALUES ($1, $2, $3, $4, $5, $6, $7, $8)',
    Object.values(row),
  );
  expect(await endpoint.query('SELECT * FROM memory.default.node_values')).toEqual([row]);
});

test.each([254, 255, 1000])('an array parameter may have %i items', async (length) => {
  const numbers = Array.from({ length }, (_, index) => index);
  const texts = numbers.map((n) => (n < 300 ? null : `'${n}`));
  const sql = 'SELECT CAST($1 AS array(integer)) AS numbers, CAST($2 AS array(varchar)) AS texts';
  expect(await stage.endpoint.query(sql, [numbers, texts])).toEqual([{ numbers, texts }]);
});

const PSYCOPG = `
import sys, uuid, psycopg
from datetime import *
from decimal import Decimal
values = (True, 7, 2**62, 10**30, 0.1, Decimal('-1234.5600'), 'é', b'\\0\\xff', date(1, 1, 1), time(1, 2, 3, 4), None,
  datetime(2020, 1, 2, 3, 4, 5, 6), datetime(2020, 1, 2, tzinfo=timezone.utc), timedelta(2, 3, 4000), uuid.uuid4(), [1, None])
with psycopg.connect(sys.argv[1]) as db:
    for mark, binary in (('%t', False), ('%b', True)):
        got = db.execute('select ' + ','.join([mark] * len(values)), values, binary=binary).fetchone()
        assert got == values, got
    try:
        db.execute('select 1 / %s', [0])
    except psycopg.errors.DivisionByZero:
        db.rollback()
    for key in (0, 1):
        print(db.execute('select name from region where regionkey = %s', [key], prepare=True).fetchone()[0])
with psycopg.connect(sys.argv[1], autocommit=True) as db:
    db.execute('drop table if exists memory.default.python_values')
    db.execute('create table memory.default.python_values (a integer, b varchar)')
    db.cursor().executemany('insert into memory.default.python_values values (%s, %s)', [[n, 'x'] for n in range(3)])
    print(db.execute('select count(*) from memory.default.python_values').fetchone()[0])
`;

test('psycopg, in text and binary', async () => {
  expect(await runProgram('/usr/bin/python3', ['-c', PSYCOPG, stage.endpoint.url()])).toBe('AFRICA\nAMERICA\n3\n');
});

test('psql lists and describes', async () => {
  const psql = (command: string): Promise<string> => stage.psql('-c', command);
  expect(await psql('\\l ice*')).toBe('List of databases\nName|Connector\niceberg|iceberg\n(1 row)\n');
  expect(await psql('\\dn')).toContain('\ntiny\n');
  expect(await psql('\\dt')).toMatch(/Type\ntiny\|customer\|table\n.*\(8 rows\)/s);
  expect(await psql('\\dt sf1.o*')).toContain('sf1|orders|table\n(1 row)');
  expect(await psql('\\d+ region')).toMatch(/Table "tiny.region".*regionkey\|bigint.*name\|varchar\(25\)/s);
});
