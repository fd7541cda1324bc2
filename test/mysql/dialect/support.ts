import { afterAll } from 'vitest';
import { detailsOf, type MysqlRules } from '../../../src/mysql/dialect/statement.js';
import { TextReader } from '../../../src/mysql/dialect/text-reader.js';

export { configOf, namesOf, seeded } from '../../statement/support.js';

export const MYSQL: MysqlRules = {
  dialect: 'mysql',
  standardStrings: false,
  ansiQuotes: false,
  encoding: 'utf8mb4',
  isMariaDb: false,
  version: 80_402,
};
export const MARIADB: MysqlRules = { ...MYSQL, isMariaDb: true, version: 101_106 };

export const reader = new TextReader();
afterAll(() => reader.close());

export async function read(sql: string | Buffer, rules: Partial<MysqlRules> = {}) {
  return reader.read(Buffer.from(sql), { ...MYSQL, ...rules });
}

export async function statementOf(sql: string | Buffer, rules: Partial<MysqlRules> = {}) {
  return detailsOf((await read(sql, rules)).shape.statements[0]);
}

/** The rules of a new session on a mysql2 connection's server. */
export async function rulesOf(client): Promise<MysqlRules> {
  const [[{ version }]] = await client.query('SELECT VERSION() AS version');
  const [major, minor, patch] = String(version).split(/\D/).map(Number);
  return { ...MYSQL, isMariaDb: /mariadb/i.test(version), version: major * 10_000 + minor * 100 + patch };
}

/** The catalog as a mysql2 connection sees it. */
export function scopeOf(client, key: string) {
  return {
    key,
    async query(sql, values) {
      const [rows] = await client.query({ sql, values, rowsAsArray: true, typeCast: (field) => field.string('utf8') });
      return rows;
    },
  };
}
