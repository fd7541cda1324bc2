import { describe, expect, test } from 'vitest';
import { reviewScript } from '../../src/hot-rows/review/review-script.js';
import { sluice } from '../support/command.js';
import { scratchFile } from '../support/scratch.js';

const HIT = 'UPDATE t SET n = n + 1 WHERE id = 1';
const [ROW, UPSERT, STAMP] = ['row-increment', 'upsert-increment', 'timestamp-with-increment'];
const rulesIn = (sql: string) => reviewScript(sql).map(({ rule }) => rule);
const linesIn = (...lines: string[]) => reviewScript(lines.join('\n')).map(({ line }) => line);

test.each([
  ['UPDATE t_counter SET cnt = cnt + 1, updated_at = NOW(3) WHERE id = 1', [ROW, STAMP]],
  ['UPDATE `t` SET `t`.`n` = COALESCE(`n`, 0) + 1 WHERE `name` = "home"', [ROW]],
  ['UPDATE t SET n = n + 1 WHERE name = "home"', [ROW]],
  [`UPDATE "posts" SET "views"="views"+ 1,"updatedAt"='2026-01-01' WHERE "id" = 1 RETURNING *`, [ROW, STAMP]],
  ['UPDATE t SET stock = stock - $1 WHERE id = $2 AND stock >= $1', [ROW]],
  ['INSERT INTO t (id, n) VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET n = t.n + EXCLUDED.n', [UPSERT]],
  ['INSERT INTO t (id, n) VALUES (1, 1) ON DUPLICATE KEY UPDATE n = n + 1, at = NOW()', [UPSERT, STAMP]],
  ['UPDATE `t` SET n = n + 1 WHERE id = 1; UPDATE "t" SET "n" = "n" + $1::int WHERE "id" = $2', [ROW, ROW]],
  [`DELIMITER //\nSET @'a//b' = 1//\n${HIT}//`, [ROW]],
  ['[mysqld]\nport = 3306\ninnodb_lock_wait_timeout = 120', ['lock-wait-timeout']],
  ['[mysqld]\ninnodb-lock-wait-timeout = 120', ['lock-wait-timeout']],
  ['[mysqld]\nloose_innodb_lock_wait_timeout=120', ['lock-wait-timeout']],
  ['SET GLOBAL innodb_lock_wait_timeout = 120', ['lock-wait-timeout']],
  ['SET autocommit = 0, @@session.INNODB_LOCK_WAIT_TIMEOUT := 51', ['lock-wait-timeout']],
  ['BEGIN; SELECT n FROM t WHERE id = ? FOR UPDATE; UPDATE t SET n = ? WHERE id = ?; COMMIT', ['lock-then-update']],
  ['SELECT n INTO @n FROM t WHERE id = 1 FOR UPDATE; UPDATE t SET n = @n + 1 WHERE id = 1', ['lock-then-update']],
])('finds %s', (sql, rules) => expect(rulesIn(sql)).toEqual(rules));

test.each([
  'UPDATE t SET n = 5, updated_at = now() WHERE id = 1',
  'UPDATE t SET n = n + 1',
  "UPDATE t SET due = due + interval '1 day' WHERE id = 1",
  'UPDATE t SET n = n + 1 WHERE id = 1 AND part = FLOOR(RAND() * 16)',
  'UPDATE t SET n = n + 1, updated_at = now() WHERE id = 1 AND slot = ?',
  'INSERT INTO t (id, s, n) VALUES (1, floor(random() * 16), 1) ON CONFLICT (id, s) DO UPDATE SET n = t.n + 1',
  'SET innodb_lock_wait_timeout = 50; SET lock_wait_timeout = 500; SELECT @@innodb_lock_wait_timeout = 99',
  'SELECT n FROM t WHERE id = 1 FOR UPDATE; COMMIT; UPDATE t SET n = 2 WHERE id = 1',
  'SELECT n FROM t WHERE id = 1 FOR UPDATE; UPDATE t SET n = 2 WHERE id = 2; UPDATE u SET n = 2 WHERE id = 1',
  'SELECT n FROM t WHERE id = :a FOR UPDATE; UPDATE t SET n = 2 WHERE id = :b',
  'SELECT n FROM t WHERE id = 1 FOR UPDATE SKIP LOCKED; UPDATE t SET n = 2 WHERE id = 1',
  `-- ${HIT};\n/* ${HIT}; */ SELECT '${HIT};', $$${HIT}$$; EXPLAIN ${HIT}`,
  `# ${HIT};\nSELECT 'it\\'s; ${HIT}'`,
  '',
])('passes %j', (sql) => expect(rulesIn(sql)).toEqual([]));

const PLACEHOLDERS = [...`? ?2 $1 $id :id :1 :'id' @id %s %(id)s #{id} \${id} {}`.split(' '), '{{ id }}'];
test.each(PLACEHOLDERS)('takes %s for a value in either dialect', (mark) => {
  for (const dialect of ['postgres', 'mysql'] as const) {
    const script = `UPDATE t SET n=n+${mark} WHERE id=${mark};\nUPDATE t SET n = n + ${mark} WHERE id = ${mark}`;
    expect(reviewScript(script, dialect).map(({ line }) => line)).toEqual([1, 2]);
  }
});

test('gives the place of each statement, with any line ends or none of the semicolons', () => {
  expect(reviewScript(`-- é\r\nSELECT 'é'; ${HIT};\r\r  ${HIT}`)).toMatchObject([
    { line: 2, column: 13, statement: HIT },
    { line: 4, column: 3 },
  ]);
  expect(linesIn('BEGIN', HIT, 'COMMIT', HIT.replaceAll(' ', '\u00a0'), 'SELECT 1')).toEqual([2, 4]);
});

test("looks into MySQL's stored programs, where a locking read costs no round trip", () => {
  const found = linesIn(
    'DELIMITER $$',
    'CREATE DEFINER = `a`@`%` PROCEDURE hit(IN p_id INT, p_by DECIMAL(5, 2)) BEGIN',
    '  DECLARE v INT;',
    '  SELECT n INTO v FROM t WHERE id = p_id FOR UPDATE;',
    '  IF v > 0 THEN UPDATE t SET n = n + p_by WHERE id = p_id; END IF;',
    '  UPDATE t SET n = n - v WHERE id = 2;',
    'END$$',
    'CREATE TRIGGER c AFTER INSERT ON c FOR EACH ROW UPDATE t SET n = n + 1 WHERE id = NEW.t_id$$',
    'UPDATE t SET n = n + 1 WHERE id = p_id$$',
    `${HIT}$$`,
    'delimiter ;',
    `${HIT};`,
  );
  expect(found).toEqual([5, 6, 8, 10, 12]);
});

test("looks into PostgreSQL's functions, and past psql's commands and COPY data", () => {
  const found = linesIn(
    '\\set id 1',
    'COPY t (a) FROM stdin;',
    `it's ${HIT}`,
    '\\.',
    'CREATE OR REPLACE FUNCTION f(who int) RETURNS void AS $body$',
    'DECLARE a int; step int := 1;',
    'BEGIN UPDATE t SET n = n + step WHERE id = who; END',
    '$body$ LANGUAGE plpgsql;',
    "CREATE FUNCTION g() RETURNS int AS $$ # it's Python $$ LANGUAGE plpython3u;",
    `${HIT} \\g`,
    HIT,
  );
  expect(found).toEqual([7, 10, 11]);
});

test('shows no password', () => {
  const [finding] = reviewScript("UPDATE u SET logins = logins + 1, password = 'hunter2' WHERE id = 1");
  expect(finding?.statement).toBe("UPDATE u SET logins = logins + 1, password = '********' WHERE id = 1");
});

describe('the command', () => {
  test('exits 1 with place, reason and cure, and 0 without findings', () => {
    const file = scratchFile('a.sql', `\ufeff\u001b[31m${HIT} AND a <> '\u0007';\r\n`);
    const { status, stdout } = sluice(['review', file]);
    expect(status).toBe(1);
    expect(stdout).toMatch(/a\.sql:1:1: row-increment\n.*'\\u0007'\n {2}Reason: .+\n {2}Cure: .+\n\n1 finding\.\n$/);
    expect(sluice(['review'], { input: 'SELECT 1' })).toMatchObject({ status: 0, stdout: 'No findings.\n' });
  });

  test('exits 2 on bad input, and still reviews the other files', () => {
    const files = [
      scratchFile('open.sql', "SELECT 1;\n SELECT 'a"),
      scratchFile('binary.sql', 'a\0'),
      'absent.sql',
      '-',
    ];
    const { status, stdout, stderr } = sluice(['review', '--format', 'json', ...files], {
      input: Buffer.from(`\ufeff${HIT}`, 'utf16le'),
    });
    expect(status).toBe(2);
    expect(JSON.parse(stdout).findings).toMatchObject([{ file: '<stdin>', line: 1, rule: ROW, table: 't' }]);
    expect(stderr).toMatch(/open\.sql:2:9: a quote.*\n.*binary\.sql: has NUL.*\n.*absent\.sql: no such file/);
    expect(sluice(['review', '--dialect', 'oracle']).status).toBe(2);
  });
});
