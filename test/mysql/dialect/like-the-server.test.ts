import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { ALWAYS_BUILT_IN } from '../../../src/mysql/dialect/builtins.js';
import { BLANK, classesOf } from '../../../src/mysql/dialect/charsets.js';
import { isString, Kind } from '../../../src/mysql/dialect/lexer.js';
import { originalName, splitStatements, withRemembered } from '../../../src/mysql/dialect/texts.js';
import { literalBytes, tokenize } from '../../../src/mysql/dialect/tokens.js';
import { startMysql } from '../../support/mysql-server.js';
import { body, gap, quoted } from './arbitraries.js';
import { read, rulesOf, seeded } from './support.js';

const server = await startMysql();
// The driver then sends each character as the byte of its code, and is not told when the character set changes.
const client = await server.connect({ multipleStatements: true, charset: 'BINARY', flags: ['-SESSION_TRACK'] });
const base = await rulesOf(client);
afterAll(async () => {
  await client.end();
  await server.stop();
});

/** The results of each statement, with values as bytes. Undefined if the server refuses one. */
async function run(sql: string) {
  const options = { sql, rowsAsArray: true, typeCast: (field) => field.buffer() };
  const [results, fields] = await client.query(options).catch(() => []);
  const isSeveral = fields?.some((field) => field === undefined || Array.isArray(field));
  return results && (isSeveral ? results : [results]);
}

async function use(encoding: string, sqlMode = '') {
  // After a SET NAMES the driver would encode for the new character set.
  const names = ['character_set_client', 'character_set_connection'];
  await client.query('SET ?? = ?, ?? = ?, sql_mode = ?', [...names.flatMap((name) => [name, encoding]), sqlMode]);
  return { ...base, encoding, standardStrings: sqlMode.includes('BACKSLASH'), ansiQuotes: sqlMode.includes('ANSI') };
}

test.each([
  ['latin1', ''],
  ['latin1', 'NO_BACKSLASH_ESCAPES'],
  ['latin1', 'ANSI_QUOTES'],
  ['sjis', ''],
  ['cp932', 'NO_BACKSLASH_ESCAPES'],
  ['gbk', ''],
  ['big5', ''],
])('strings and comments end where the server ends them, in %s %s', async (encoding, sqlMode) => {
  const rules = await use(encoding, sqlMode);
  let accepted = 0;
  const statements = fc.array(fc.tuple(gap, quoted, gap), { minLength: 1, maxLength: 2 });
  const property = fc.asyncProperty(statements, async (parts) => {
    const sql = parts.map((part) => `SELECT HEX(${part.join('')}) AS v`).join(';');
    const results = await run(sql);
    if (results === undefined) return;
    accepted++;
    const values = splitStatements(await read(Buffer.from(sql, 'latin1'), rules)).map((text) => {
      const strings = tokenize(text).tokens.filter(({ kind }) => isString(kind));
      return Buffer.concat(strings.map((token) => literalBytes(text, token)));
    });
    expect(values).toEqual(results.map(([[value]]) => Buffer.from(String(value), 'hex')));
  });
  await fc.assert(property, seeded(200));
  expect(accepted).toBeGreaterThan(20);
});

test('versioned comments are code where the server runs them', async () => {
  const rules = await use('utf8mb4');
  const versions = ['', 1234, 40_101, 50_699, 50_700, 80_000, 99_999, 100_100, base.version, base.version + 1];
  for (const opening of versions.flatMap((version) => [`/*!${version}`, `/*M!${version}`])) {
    const sql = `SELECT 1 + ${opening} + 2 + */ 4`;
    const { tokens } = tokenize({ bytes: Buffer.from(sql), rules });
    const numbers = tokens.filter(({ kind }) => kind === Kind.Integer).map(({ start, end }) => +sql.slice(start, end));
    expect(
      numbers.reduce((a, b) => a + b),
      sql,
    ).toBe(Number((await run(sql))[0][0][0]));
  }
});

test('the bytes that separate words are the same in each character set', async () => {
  await use('utf8mb4');
  const [charsets] = await run('SELECT character_set_name FROM information_schema.character_sets WHERE maxlen = 1');
  const differences = [];
  for (const charset of charsets.map(String)) {
    await use(charset);
    for (let byte = 0x80; byte <= 0xff; byte++) {
      const separates = (await run(`DO${String.fromCharCode(byte)}1`)) !== undefined;
      if (separates !== (classesOf(charset)[byte] === BLANK)) differences.push(`${charset} ${byte.toString(16)}`);
    }
  }
  expect(differences).toEqual([]);
});

test('a name can end in what looks like a backtick', async () => {
  const sql = 'SELECT 1 AS `\x95``; SELECT 2 AS \x95`; DO 3';
  const rules = await use('sjis');
  expect(await run(sql)).toHaveLength(3);
  expect((await read(Buffer.from(sql, 'latin1'), rules)).shape.statements).toHaveLength(3);
});

test('the body of a stored program ends where the server ends it', async () => {
  const rules = await use('utf8mb4');
  await client.query('CREATE TABLE t (begin INT, end INT)');
  const header = fc.constantFrom(
    ['PROCEDURE', "(IN n DECIMAL(5, 2)) COMMENT 'begin' NOT DETERMINISTIC READS SQL DATA $"],
    ['PROCEDURE', '() outer_block: BEGIN $; END outer_block'],
    ['FUNCTION', "() RETURNS ENUM('a') CHARACTER SET latin1 NO SQL BEGIN $; RETURN IF(1, 'a', 'a'); END"],
    ['TRIGGER', 'BEFORE INSERT ON t FOR EACH ROW $'],
    ['EVENT', 'ON SCHEDULE EVERY 1 DAY DISABLE DO $'],
  );
  const property = fc.asyncProperty(header, body, async ([object, rest], statement) => {
    // Functions and triggers may neither return rows nor commit.
    const isRestricted = object === 'FUNCTION' || object === 'TRIGGER';
    const allowed = isRestricted
      ? statement.replace(/SELECT (.*?) FROM t|DROP TABLE IF EXISTS u/g, 'DELETE FROM t').replaceAll(' FOR UPDATE', '')
      : statement;
    const parts = [`CREATE DEFINER = CURRENT_USER() ${object} x ${rest.replace('$', allowed)}`, `DROP ${object} x`];
    expect(await run(parts.join('; '))).toHaveLength(2);
    expect(splitStatements(await read(parts.join('; '), rules)).map(({ bytes }) => String(bytes))).toEqual(parts);
  });
  await fc.assert(property, seeded(60));
});

test('no function that is taken as built in is looked for among the stored ones', async () => {
  const stored = [];
  for (const name of ALWAYS_BUILT_IN) {
    const error = await client.query(`DO ${name}(x, x)`).catch((refusal) => refusal);
    if (/does not exist/.test(error.message)) stored.push(name);
  }
  expect(stored).toEqual([]);
});

test('a remembered value has the name and type of the original', async () => {
  const rules = await use('utf8mb4');
  const sql =
    'SELECT ROW_COUNT(), found_rows( ) + 1, @@warning_count, @@SESSION.error_count, CONNECTION_ID(), FOUND_ROWS()';
  const values = { rowCount: -1, foundRows: 2n, warningCount: 4, errorCount: 5, connectionId: 6 };
  const [, direct] = await client.query(sql);
  const replaced = String(withRemembered(await read(sql, rules), values));
  const [rows, fields] = await client.query({ sql: replaced, rowsAsArray: true });
  expect(rows).toEqual([[-1, 3, 4, 5, 6, 2]]);
  expect(fields.map(({ name }) => String(originalName(Buffer.from(name))))).toEqual(direct.map(({ name }) => name));
  const types = (columns) => columns.map(({ columnType, flags }) => [columnType, flags & 32]);
  expect(types(fields)).toEqual(types(direct));
});
