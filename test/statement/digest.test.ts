import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LITERALS, spaced } from './arbitraries.js';
import { seeded, statementOf } from './support.js';

// Users keep digests in their classifiers. Add rows to this table, but never change one.
const FROZEN = [
  [
    'SELECT abalance FROM pgbench_accounts WHERE aid = 42;',
    'select abalance from pgbench_accounts where aid = ?',
    'eebc98eca48d7d693b3454873065552a',
  ],
  [
    "select * from Orders where id in (1, 2, 3) and note <> 'x'",
    'select * from orders where id in ( ? ) and note <> ?',
    '4a01087786b3f50d7cd47f8673781213',
  ],
  [
    'SELECT 1 FROM t WHERE (a, b) IN ((1, 2), (3, 4)) AND c IN ($1::int, $2::int, d)',
    'select ? from t where ( a , b ) in ( ( ? , ? ) ) and c in ( ? :: int , d )',
    '90dec6ed5dbee6bae1965e5c9db4e70d',
  ],
  [
    'SELECT a FROM t WHERE a IN (SELECT 1, 2)',
    'select a from t where a in ( select ? , ? )',
    '4e481357505fd48a448501e105ec211f',
  ],
  [
    'UPDATE t SET a = -1, b = b - 1, c = - -$1, zone = zone + 1 WHERE d BETWEEN -2 AND +2',
    'update t set a = ? , b = b - ? , c = ? , zone = zone + ? where d between ? and ?',
    'b4e9d9d3b23f85f5b733ae7583061edf',
  ],
  [
    'SELECT TRUE, null WHERE a IS NULL AND b IS NOT TRUE',
    'select ? , ? where a is null and b is not true',
    '448ab5bc97d9577199212af8a321a55f',
  ],
  [
    "INSERT INTO s.t (a, b) VALUES (1, E'x'), ($1, DEFAULT)",
    'insert into s . t ( a , b ) values ( ? , ? ) , ( ? , default )',
    '958daa025a9f183ebeaeab88c14383ce',
  ],
  [
    'SELECT "Name", Größe, ARRAY[1, 2] FROM "T" /*+ hint */ -- why',
    'select "Name" , größe , array [ ? , ? ] from "T"',
    '79490e5a067b6acd3dc8b01e18fef363',
  ],
  [
    "DELETE FROM t WHERE at < date '2020-01-01' AND j ? $$k$$ AND b = x'1f'",
    'delete from t where at < date ? and j ? ? and b = ?',
    '5ddb86c8975131a1d9918fa798153212',
  ],
  ['EXPLAIN (ANALYZE) SELECT 1.5', 'select ?', '1fe1379fe2a31b8d16219655761820a2'],
  ["FROM 'a.parquet' SELECT * EXCLUDE (b)", 'from ? select * exclude ( b )', '6ce4cf7d6dca284392d33696e83afabb'],
  [
    "ALTER ROLE ada PASSWORD 'x' VALID UNTIL 'infinity'",
    'alter role ada password ?',
    '1e0f9c5790649a067d0c0ad569001d12',
  ],
  [
    'CREATE OR REPLACE SECRET s (TYPE s3, SECRET abc)',
    'create or replace secret ?',
    '35798cf7c5141c47f70918cdab24f059',
  ],
];

test.each(FROZEN)('the digest of %s is frozen', async (sql, normalized, digest) => {
  expect(await statementOf(sql)).toMatchObject({ normalized, digest });
});

test('values, their signs, the length of an IN list, comments and spacing change no digest', async () => {
  const value = fc.oneof(...LITERALS.values(), fc.constantFrom('$1', '$7', 'NULL', 'true', '-1', '- 2.5', '+3'));
  const sql = fc
    .tuple(value, fc.array(value, { minLength: 1, maxLength: 20 }))
    .chain(([first, list]) => spaced(['Select a', 'FROM t', 'where', 'b =', first, 'and c IN (', list.join(), ')']));
  const { digest } = await statementOf('select a from t where b = 1 and c in (1)');
  await fc.assert(
    fc.asyncProperty(sql, async (text) => {
      expect((await statementOf(text)).digest).toBe(digest);
    }),
    seeded(300),
  );
});

test('a digest does not depend on the encoding of the client', async () => {
  const sql = 'SELECT größe FROM t';
  expect((await statementOf(Buffer.from(sql, 'latin1'), { encoding: 'LATIN1' })).digest).toBe(
    (await statementOf(sql)).digest,
  );
});
