import { expect, test } from 'vitest';
import { splitStatements as splitForDuckDb } from '../../src/engines/duckdb/split.js';
import { readPage } from '../../src/engines/trino/page.js';
import { splitStatements as splitForTrino } from '../../src/engines/trino/statement-text.js';
import { SqlError } from '../../src/errors.js';
import { BadScript, reviewScript } from '../../src/hot-rows/review/review-script.js';
import { decodeGreeting, greetingPayload } from '../../src/mysql/login/greeting.js';
import { decodeChangeUser, decodeResponse } from '../../src/mysql/login/login-request.js';
import { binaryEncoder, decodeBinary } from '../../src/postgres/adapter/binary-values.js';
import { CopyReader } from '../../src/postgres/adapter/copy-reader.js';
import { argumentFromText } from '../../src/postgres/adapter/text-input.js';
import { textEncoder } from '../../src/postgres/adapter/text-output.js';
import { oidOf } from '../../src/postgres/adapter/types.js';
import { MARIADB, read as readMysql } from '../mysql/dialect/support.js';
import { read as readPostgres } from '../statement/support.js';
import { Dice } from '../support/dice.js';
import { USUAL_CAPABILITIES } from '../support/mysql/client.js';
import { changeUserRequest, handshakeResponse } from '../support/mysql/login.js';
import { EFFORT, mutate } from './mutate.js';
import { STATEMENTS } from './statements.js';

const VALUES = Object.entries({
  boolean: true,
  int16: -2,
  int32: 70_000,
  int64: 2n ** 40n,
  float32: 1.5,
  float64: -2.25e100,
  decimal: '-12345.678',
  text: 'a "b"',
  json: '{"a": 1}',
  uuid: '123e4567-e89b-12d3-a456-426614174000',
  bits: '10110',
  bytes: Buffer.of(0, 255),
  date: 18_000,
  time: 3_600_000_001n,
  timetz: { micros: 1n, offset: 3600 },
  timestamp: 1_600_000_000_000_000n,
  timestamptz: -1n,
  interval: { months: 13, days: -2, micros: 5n },
}).flatMap(([kind, value]) => [
  [{ kind }, value],
  [{ kind, array: true }, [value, null, value]],
]);

const greeting = {
  version: '8.0.1',
  pid: 1,
  nonce: Buffer.alloc(20, 7),
  capabilities: -1 >>> 1,
  collation: 45,
  status: 2,
  plugin: 'mysql_native_password',
};
const handshake = {
  user: 'alice',
  password: 'secret',
  database: 'app',
  capabilities: USUAL_CAPABILITIES,
  collation: 45,
  programName: 'x',
};
const copyAs = (csv: boolean) => (bytes: Buffer) => {
  const reader = new CopyReader({
    csv,
    quote: '"',
    escape: '"',
    delimiter: csv ? ',' : '\t',
    nullText: csv ? '' : '\\N',
  });
  return [reader.push(bytes.subarray(0, 5)), reader.push(bytes.subarray(5))];
};
const PAGE = {
  id: 'q',
  nextUri: 'http://trino/1',
  columns: [{ name: 'a', type: 'bigint' }],
  data: [[1], [null]],
  stats: { state: 'RUNNING' },
};

/** Valid inputs, and what reads them. */
const TARGETS: Record<string, [readonly (Buffer | string)[], (bytes: Buffer) => unknown]> = {
  "PostgreSQL's statements": [STATEMENTS, (bytes) => readPostgres(bytes)],
  "PostgreSQL's statements in SJIS": [
    STATEMENTS,
    (bytes) => readPostgres(bytes, { encoding: 'SJIS', standardStrings: false }),
  ],
  "MySQL's statements": [STATEMENTS, (bytes) => readMysql(bytes)],
  "MariaDB's statements in gbk": [
    STATEMENTS,
    (bytes) => readMysql(bytes, { ...MARIADB, encoding: 'gbk', ansiQuotes: true }),
  ],
  "DuckDB's statements": [STATEMENTS, (bytes) => splitForDuckDb(bytes.toString())],
  "Trino's statements": [STATEMENTS, (bytes) => splitForTrino(bytes.toString())],
  'scripts under review': [STATEMENTS, (bytes) => reviewScript(bytes.toString())],
  "Trino's pages": [[JSON.stringify(PAGE)], readPage],
  "a MySQL server's greeting": [[greetingPayload(greeting)], decodeGreeting],
  "a MySQL client's login": [
    [handshakeResponse(greeting, handshake)],
    (bytes) => decodeResponse(bytes, greeting.capabilities),
  ],
  'a change of user': [
    [changeUserRequest(greeting, handshake)],
    (bytes) => decodeChangeUser(bytes, USUAL_CAPABILITIES, 45),
  ],
  "COPY's text": [['1\ta\\tb\\x41\\101\r\n\\N\t\\\\\n\\.\n'], copyAs(false)],
  "COPY's CSV": [['1,"a ""b""\n",\r\n"",x\n'], copyAs(true)],
};
for (const [type, value] of VALUES) {
  const name = `${type.kind}${type.array ? '[]' : ''}`;
  TARGETS[`a binary ${name}`] = [[binaryEncoder(type)(value)], (bytes) => decodeBinary(bytes, type, oidOf(type))];
  TARGETS[`a text ${name}`] = [
    [textEncoder(type)(value, () => 0)],
    (bytes) => argumentFromText(bytes.toString(), type),
  ];
}

test.for(Object.keys(TARGETS))(
  '%s: damage gives a result, or an error that is meant for the user',
  { timeout: 60_000 * EFFORT },
  async (name) => {
    const [inputs, read] = TARGETS[name];
    const dice = new Dice(name);
    const faults = [];
    await read(Buffer.from(inputs[0]));
    for (let runs = (inputs === STATEMENTS ? 1000 : 300) * EFFORT; runs > 0 && faults.length < 3; runs--) {
      const bytes = mutate(dice, dice.pick(inputs), inputs);
      try {
        await read(bytes);
      } catch (error) {
        const isMeant = error instanceof SqlError || error instanceof BadScript || /does not speak/.test(error.message);
        if (!isMeant) faults.push(`${JSON.stringify(bytes.toString('latin1'))}: ${error.stack}`);
      }
    }
    expect(faults).toEqual([]);
  },
);
