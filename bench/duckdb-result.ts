import { DuckDBInstance } from '@duckdb/node-api';
import { EMBEDDED_LOGIN } from '../test/support/gateway.js';
import type { Plan } from './compare.js';
import { ROWS, resultRace } from './result.js';
import { slowReader } from './slow-reader.js';

/** Stored, so that making the values is no part of either side's time. */
const SET_UP = `
  CREATE TABLE orders AS SELECT
    i AS id, (i % 50000)::integer AS customer, (i % 99991 * 1.37)::decimal(12, 2) AS total, i / 7::double AS weight,
    DATE '2020-01-01' + (i % 2000)::integer AS due, TIMESTAMP '2020-01-01' + to_seconds(i * 61) AS placed,
    ['open', 'paid', 'sent'][1 + i % 3] AS status, 'a note on order number ' || i AS note
  FROM range(${ROWS}) AS numbers (i)`;

const sql = (rows: number): string => new Array(rows / ROWS).fill('SELECT * FROM orders').join(' UNION ALL ');

/** The peer turns each chunk into rows of JavaScript values, as a program that uses DuckDB's own client would. */
export async function duckDbResult(plan: Plan): Promise<string> {
  const instance = await DuckDBInstance.create(':memory:');
  const connection = await instance.connect();
  try {
    await connection.run(SET_UP);
    const readDirectly = async (): Promise<number> => {
      let rows = 0;
      for await (const chunk of await connection.stream(sql(ROWS))) rows += chunk.getRows().length;
      return rows;
    };
    const flags = ['--set', `embedded.password=${EMBEDDED_LOGIN.password}`];
    const race = { name: 'duckdb-result', peer: 'in process', target: 0.5, flags, login: EMBEDDED_LOGIN };
    const speed = await resultRace({ ...race, setUp: SET_UP, sql, readDirectly }, plan);
    return process.platform === 'linux' ? `${speed}\n\n${await slowReader(flags)}` : speed;
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}
