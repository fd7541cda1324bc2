import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import * as m from '../support/messages.js';
import { type Postgres, startPostgres } from '../support/postgres.js';
import type { Reply } from '../support/reply.js';
import { WireClient } from '../support/wire-client.js';
import { useEmbedded } from './embedded.js';

const embedded = useEmbedded();
let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres.stop());

const both = () => Promise.all([embedded.connect(), WireClient.connect(postgres)]);

/** Without the wording of errors and the table that a column is from. */
function comparable(reply: Reply) {
  const lines = reply.messages.map(({ kind, fields }) => {
    if (/^(Error|Notice)/.test(kind)) return [kind, ...fields.filter((field) => /^[SC]:/.test(field ?? ''))].join(' ');
    return [kind, ...fields.map((field) => String(field).replace(/ (table|none)\.\d+ /, ' '))].join(' | ');
  });
  // The order of reported settings means nothing, and only version 18 and later report the search path.
  const isReport = (line: string) => line.startsWith('ParameterStatus');
  const reports = lines.filter((line) => isReport(line) && !line.includes('| search_path |'));
  return [...lines.filter((line) => !isReport(line)), ...reports.sort()];
}

const S = m.SYNC;
const ROWS = 'select id from t order by id';
const insert = (id: number) => `insert into t (id) values (${id})`;
const copy = (sql: string, ...data: string[]) => [m.query(sql), ...data.map(m.copyData), m.COPY_DONE];

/** Each step is read to its ReadyForQuery. */
// biome-ignore format: one story in a line or two
const STORIES: Record<string, (string | Buffer[])[]> = {
  'empty statements': ['', ' ; -- x', [m.unnamed(''), m.describeStatement(), S]],
  'tags': [insert(4), 'update t set v = v', 'delete from t where id = 4 returning id', 'create temp table c as select * from t',
    'alter table c add column z int', 'create index ci on c (id)', 'create temp view w as select 1 as a', 'drop view w', 'truncate c',
    'with x as (select 9 as id) insert into t (id) select id from x', 'drop table c', 'select count(*), max(id), 1 from t',
    'merge into t using (select 1 as id) s on t.id = s.id when matched then delete'],
  'semicolons in quotes': [`select ';' as "a;", $x$;'$x$ as b /* ; /* ; */ */; select E'\\';' as c -- ;`],
  'one Query is one transaction': [`${insert(4)}; ${insert(1)}; ${insert(5)}`, ROWS, `${insert(4)}; commit; ${insert(5)}; ${insert(1)}`, ROWS,
    `${insert(6)}; begin; ${insert(7)}`, 'rollback', ROWS, `${insert(8)}; rollback; ${insert(9)}`, ROWS],
  'one Sync is one transaction': [[m.unnamed(insert(4)), m.unnamed(insert(1)), m.unnamed(insert(5)), S], ROWS,
    [m.unnamed(insert(4)), m.FLUSH, m.unnamed(insert(5)), S], ROWS],
  'a failed block': ['begin', insert(4), insert(1), 'select 1', 'begin', [m.unnamed('select 1'), S], '', [m.unnamed('commit'), S], ROWS],
  'a syntax error fails the block': ['begin', insert(4), [m.parse('x', 'no such statement'), m.unnamed(insert(5)), S], 'end', ROWS,
    'start transaction', 'select (', 'abort', [m.unnamed(insert(4)), m.parse('x', "select '"), S], ROWS],
  'warnings': ['commit', 'rollback', 'begin', 'begin', 'commit work', 'set local statement_timeout = 5'],
  'read only': ['begin read only', 'show transaction_read_only', 'create table ro (a int)', 'rollback', 'begin', 'set transaction read only',
    'create table ro (a int)', 'rollback', 'set default_transaction_read_only = on', 'create table ro (a int)', 'select 1',
    'begin read write', 'create table ro (a int)', 'rollback'],
  'names': [[m.bind('no'), S], [m.bind(), S], [m.execute('no'), S], [m.describePortal('no'), S], [m.closeStatement('no'), m.closePortal('no'), S],
    [m.parse('a', ROWS), m.parse('a', ROWS), S], [m.bind('a', [], { portal: 'p' }), m.bind('a', [], { portal: 'p' }), S],
    [m.bind('a', [], { portal: 'p' }), S], [m.execute('p'), S], 'deallocate a', [m.run('a'), S], 'deallocate a',
    [m.parse('b', ROWS), S], 'deallocate all', [m.run('b'), S], [m.parse('', ROWS), S], 'select 1', [m.run(''), S]],
  'bad binds': [[m.parse('a', 'select v from t where id = $1'), m.describeStatement('a'), S], [m.run('a'), S], [m.run('a', ['1.5']), S],
    [m.bind('a', ['1'], { resultFormats: [0, 0] }), S], [m.bind('a', ['1'], { parameterFormats: [0, 0] }), S],
    [m.bind('a', ['12345'], { parameterFormats: [1] }), S], [m.bind('a', ['1'], { parameterFormats: [2] }), S], [m.run('a', [Buffer.of(0xff)]), S],
    [m.parse('', 'select 1; select 2'), S], 'select $1', [m.message('D', m.cstring('Xa')), S], [m.run('a', [null]), S]],
  'row limits': [[m.parse('', ROWS), m.bind(), m.execute('', 2), m.execute('', 1), m.execute('', 1), m.execute(), S],
    [m.unnamed(insert(4)), m.execute(), S], ROWS],
  'nextval under a row limit': ['create temp sequence s', 'begin', insert(4), [m.parse('', "select nextval('s') as n"), m.bind(), m.execute('', 1), S],
    [m.closePortal(''), S], 'commit', ROWS],
  'portals side by side': ['begin', [m.parse('a', 'select i::int as i from generate_series(1, 5000) g(i)'), m.bind('a', [], { portal: 'p' }),
    m.bind('a', [], { portal: 'q' }), m.execute('p', 2), m.execute('q', 1), S], insert(4), [m.execute('p', 3000), m.execute('q', 1), S],
    'commit', [m.execute('p'), S], ROWS],
  'parameters': [[m.unnamed('select id from t where id = any($1) order by 1', ['{1,3,NULL}']), S], [m.unnamed('select $1 as a', ['007']), S],
    [m.unnamed('select id + $1 as a from t order by 1 limit $2', ['5', '2']), S], [m.unnamed('select $2 as a', ['1', '2'], [23, 20]), S],
    [m.unnamed('update t set n = n + $1 where n > $2', ['0.25', '1.499']), S], 'select n from t order by n', 'select n from t order by n desc',
    [m.unnamed('select $1::timestamp as a, $2::date as b', ['2020-01-01T10:00:00.000+05:00', '2020-01-01T01:00:00.000+05:00']), S],
    [m.unnamed('select $1 as a, $2::bytea as b, $3::int[] as c', ['x', '\\x00ff', '{1}']), S]],
  'a parameter cast to numeric keeps its digits': [[m.unnamed('select $1::numeric as a, $1::numeric(6, 2)::text as b', ['1.23456']), S],
    [m.unnamed('select id from t where n > $1::numeric', ['1.4999']), S], [m.unnamed('select $1::numeric as a', ['x']), S],
    [m.unnamed('select $1::numeric as a', ['12']), S], [m.unnamed('select $1::numeric as a', [null]), S],
    [m.unnamed('select $1::numeric as a', ['1e-7']), S], [m.unnamed('select $1::numeric as a', ['1.50E+3']), S]],
  'errors': ['select * from nope', 'select nope from t', 'select nope()', 'insert into t (id) values (null)', 'create temp table t (a int)',
    'select v, count(*) from t', 'select 7 / 2 as a'],
  'settings': ["set application_name = 'a b'", 'begin', "set time zone 'Asia/Kolkata'", 'show timezone', 'rollback', 'show time zone', 'begin',
    "set local application_name to 'x'", 'commit', "set statement_timeout = '120s'", 'show statement_timeout', 'reset all', 'set a.b = 1',
    "select current_setting('a.b') as a, current_setting('a.c', true) as b", 'set nope = 1', 'show nope', "set server_version = '1'",
    "set time zone 'Nowhere'", [m.unnamed("select set_config('TimeZone', $1, false)", ['Asia/Tokyo']), S], 'show search_path',
    'set search_path = nope, "$user", public', 'show search_path', 'select current_schema()::text as a', "set datestyle = 'iso, dmy'", 'discard all', ROWS],
  'escapes in constants': [copy("copy t from stdin with delimiter as E'\\x7c' null as E'\\\\N'", '4|\\N|1\n'), 'select v from t where id = 4',
    "set a.b = E'\\\\\\n\\303\\251é\\u00e9\\U0001F600\\''''", 'show a.b', "select set_config('a.b', E'\\t', false)", "set a.b = 'a\\n'", 'show a.b',
    "select E'\\\\x0102'::bytea as a, cast('\\x0102' as bytea) as b, '\\x01' as bytea"],
  'only ASCII letters are folded': ['set a.b = Éa', 'show a.b', 'begin', 'create schema İŞ', 'set local search_path = İŞ',
    'select current_schema()::text as a', 'rollback', 'prepare Éa as select 1 as a', 'execute "Éa"', 'deallocate ÉA'],
  'a byte order mark is part of its text': ["copy (select chr(65279) || repeat('é', id * 3) from t order by id) to stdout",
    [m.parse('', 'select chr(65279) || v as a from t order by id'), m.bind('', [], { resultFormats: [1] }), m.execute(), S]],
  'PREPARE': ['prepare a as select v from t where id = $1', 'execute a(1)', 'prepare b as insert into t (id) values ($1)', 'execute b(4)',
    'prepare a as select 1', 'deallocate a', 'execute a(1)'],
  'COPY': [copy('copy t from stdin', '4\ta\\tb\\\\\\', 'n\\x41\\101é\t1.5\n5\t\\N\t\\N\n\\.\n'), 'copy t to stdout',
    copy('copy t (v, id) from stdin csv header', 'v,id\r\n"a,""\r\n",6\r', '\n,7\r\n"",8'), 'copy t to stdout (format csv, header)',
    `copy (select v, id from t order by id) to stdout with delimiter '|' null 'x'`, copy('copy t from stdin', '9\ta\t1\n10\ta\n'),
    copy('copy t (id) from stdin', '9\n1\n'), copy('copy t (id) from stdin', 'x\n'), copy('copy t (v) from stdin csv', '"a'),
    [m.query('copy t (id) from stdin'), m.copyData('9\n'), m.copyFail('no')],
    [m.unnamed('copy t (id) from stdin'), S, m.copyData('20\n'), m.COPY_DONE, S], ROWS],
};

test.each(Object.entries(STORIES))('%s', async (_, steps) => {
  const transcripts = await Promise.all(
    (await both()).map(async (client) => {
      await client.ok('create temp table t (id int primary key, v text, n numeric(10, 2))');
      await client.ok("insert into t values (1, 'a', 1.5), (2, 'b', null), (3, null, -1)");
      const lines: string[] = [];
      for (const step of steps) {
        const reply = await (typeof step === 'string' ? client.query(step) : client.ask(...step));
        lines.push(`> ${typeof step === 'string' ? step : ''}`, ...comparable(reply));
      }
      await client.end();
      return lines;
    }),
  );
  expect(transcripts[0]).toEqual(transcripts[1]);
});

test.each(["'+02:00'", "'-3'", '2', "'UTC+2'", "interval '+02:00' hour to minute"])(
  'the time zone %s lies on the same side of UTC',
  async (zone) => {
    const sql = `set time zone ${zone}; select '2020-01-01 00:00Z'::timestamptz`;
    const [ours, theirs] = await Promise.all((await both()).map((client) => client.value(sql)));
    expect(ours).toBe(theirs);
  },
);

test('errors while a statement runs have the same SQLSTATE', async () => {
  const [ours, theirs] = await both();
  const subquery = 'select (select a from (values (1), (2)) v(a))';
  for (const sql of ['select 1 / 0', "select 'a'::int", 'select 2147483647 + 1', "select 'x'::date", subquery]) {
    expect(await ours.error(sql), sql).toBe(await theirs.error(sql));
  }
});

describe('a value comes back as from PostgreSQL, in text and binary', () => {
  const bytes = (size: number, write: (buffer: Buffer) => unknown) => {
    const buffer = Buffer.alloc(size);
    write(buffer);
    return buffer;
  };
  const int64 = (min: bigint, max: bigint) => fc.bigInt({ min, max }).map((n) => bytes(8, (b) => b.writeBigInt64BE(n)));
  const int32 = (min: number, max: number) => fc.integer({ min, max }).map(m.int32);
  const joined = (...parts: fc.Arbitrary<Buffer>[]) => fc.tuple(...parts).map((all) => Buffer.concat(all));
  const or = <T>(random: fc.Arbitrary<T>, ...edges: T[]) => fc.oneof(random, random, fc.constantFrom<T>(...edges));
  const text = fc.string({ unit: fc.constantFrom(...'a "\\{},\n\'é😀', 'NULL') });
  const quoted = (item: string | null) => (item === null ? 'NULL' : `"${item.replace(/["\\]/g, '\\$&')}"`);
  const DAY = 86_400_000_000n;
  const instants = fc.oneof(
    int64(-2_000_000n * DAY, 100_000_000n * DAY),
    int64(-40_000n * DAY, 20_000n * DAY),
    fc.constantFrom('infinity', '-infinity', '0044-03-15 10:00:00.5 BC'),
  );
  const digits = (max: number) => fc.stringMatching(new RegExp(`^[0-9]{1,${max}}$`));

  /** A Buffer is sent as binary, and a string as text. */
  const VALUES: [string, number, fc.Arbitrary<Buffer | string>][] = [
    ['boolean', 16, fc.constantFrom('on', 'F', ' yes', '0')],
    ['smallint', 21, fc.integer({ min: -32768, max: 32767 }).map(String)],
    ['bigint', 20, int64(-(2n ** 63n), 2n ** 63n - 1n)],
    ['real', 700, fc.float().map((n) => bytes(4, (b) => b.writeFloatBE(n)))],
    ['double', 701, fc.double().map((n) => bytes(8, (b) => b.writeDoubleBE(n)))],
    ['round doubles', 701, fc.integer({ min: -20, max: 20 }).map((n) => `1e${n}`)],
    ['numeric', 1700, fc.tuple(fc.constantFrom('', '-'), digits(20), digits(18)).map(([s, a, b]) => `${s}${a}.${b}`)],
    ['whole numeric', 1700, digits(38)],
    ['text', 25, text],
    ['bytea', 17, or<Buffer | string>(fc.uint8Array().map(Buffer.from), '\\x00ff', 'a\\\\\\000é')],
    ['uuid', 2950, fc.uuid()],
    ['json', 114, fc.json({ maxDepth: 2 })],
    ['varbit', 1562, fc.stringMatching(/^[01]{1,20}$/)],
    ['date', 1082, or<Buffer | string>(int32(-2_400_000, 2_000_000_000), 'infinity', '-infinity', '0001-12-31 BC')],
    ['time', 1083, int64(0n, DAY)],
    ['timetz', 1266, joined(int64(0n, DAY - 1n), int32(-50_000, 50_000))],
    ['timestamp', 1114, instants],
    ['timestamptz', 1184, instants],
    ['interval', 1186, joined(int64(-400n * DAY, 400n * DAY), int32(-3, 3), int32(-30, 30))],
    ['text[]', 1009, fc.array(fc.option(text)).map((items) => `{${items.map(quoted)}}`)],
    ['bigint[]', 1016, fc.array(fc.option(fc.integer())).map((items) => `{ ${items.map(String).join(' , ')} }`)],
  ];

  test.each(VALUES)('%s', async (_, oid, values) => {
    const [ours, theirs] = await both();
    for (const client of [ours, theirs]) {
      await client.ok("set time zone 'America/St_Johns'");
      await client.prepare('echo', 'select $1 as a, $1 as b', [oid]);
    }
    const echo = async (client: WireClient, value: Buffer | string) => {
      const formats = { parameterFormats: [Number(typeof value !== 'string')], resultFormats: [0, 1] };
      const reply = await client.ask(m.bind('echo', [value], formats), m.execute(), S);
      expect(reply.errorText).toBeUndefined();
      const body = reply.messages[1].body;
      return { text: reply.column[0] as string, binary: body.subarray(10 + body.readInt32BE(2)) };
    };
    await fc.assert(
      fc.asyncProperty(values, async (value) => {
        const expected = await echo(theirs, value);
        for (const form of [value, expected.text, expected.binary]) expect(await echo(ours, form)).toEqual(expected);
      }),
      { seed: 7, numRuns: Number(process.env.PROPERTY_RUNS ?? 40), endOnFailure: true },
    );
  });
});
