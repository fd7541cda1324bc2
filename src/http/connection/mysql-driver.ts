import { once } from 'node:events';
import mysql, { type FieldPacket, type QueryError, type ResultSetHeader } from 'mysql2';
import { SqlError } from '../../errors.js';
import { MysqlError } from '../../mysql/protocol/errors.js';
import { ignoreError } from '../../wire/exchange.js';
import type { Column } from '../api/contract/index.js';
import { APPLICATION_NAME, type Driver, type DriverLogin, type ResultSink } from './driver.js';
import type { LocalSocket } from './local-socket.js';

const BINARY_CHARSET = 63;
/** The protocol's names for types, and SQL's. Strings have a second name for when they are binary. */
const TYPE_NAMES: Readonly<Record<string, readonly [text: string, binary?: string]>> = {
  TINY: ['tinyint'],
  SHORT: ['smallint'],
  INT24: ['mediumint'],
  LONG: ['int'],
  LONGLONG: ['bigint'],
  NEWDECIMAL: ['decimal'],
  STRING: ['char', 'binary'],
  VARCHAR: ['varchar', 'varbinary'],
  VAR_STRING: ['varchar', 'varbinary'],
  TINY_BLOB: ['text', 'blob'],
  BLOB: ['text', 'blob'],
  MEDIUM_BLOB: ['text', 'blob'],
  LONG_BLOB: ['text', 'blob'],
};
const NUMBER_TYPE = /int$|^(decimal|float|double)$/;
const BINARY_TYPE = /binary$|^(blob|bit|geometry|vector)$/;

export function startMysql(socket: LocalSocket, login: DriverLogin): Driver {
  const connection = mysql.createConnection({
    ...login,
    stream: socket,
    charset: 'UTF8MB4_GENERAL_CI',
    connectTimeout: 0,
    connectAttributes: { program_name: APPLICATION_NAME },
    multipleStatements: true,
    // As the mysql program has them. With LOCAL_FILES, a statement could ask for the gateway's files.
    flags: ['-FOUND_ROWS', '-IGNORE_SPACE', '-LOCAL_FILES'],
    disableEval: true,
    allowPublicKeyRetrieval: true,
    authPlugins: {
      caching_sha2_password: mysql.authPlugins.caching_sha2_password({ overrideIsSecure: socket.encrypted }),
    },
  } as mysql.ConnectionOptions);
  connection.on('error', ignoreError);
  return {
    ready: once(connection, 'connect').catch((error: QueryError) => Promise.reject(translate(error))),
    run: (sql, sink): Promise<void> => run(connection, sql, sink),
    sayGoodbye: (): void => void connection.end(ignoreError),
  };
}

function run(connection: mysql.Connection, sql: string, sink: ResultSink): Promise<void> {
  let isBinary: boolean[] = [];
  return new Promise((resolve, reject) => {
    const fail = (error: QueryError): void => reject(translate(error));
    connection.once('error', fail);
    connection
      .query({ sql, rowsAsArray: true, typeCast: false })
      .on('fields', (fields: unknown) => {
        if (!fields) return;
        const columns = (fields as FieldPacket[]).map(columnOf);
        isBinary = columns.map(({ type }) => BINARY_TYPE.test(type));
        sink.columns(columns);
      })
      .on('result', (result: unknown) => {
        if (Array.isArray(result)) sink.row(result.map((bytes, index) => textOf(bytes, isBinary[index])));
        else report(result as ResultSetHeader, sink);
      })
      .on('error', fail)
      .on('end', resolve);
  });
}

function report({ affectedRows, warningStatus }: ResultSetHeader, sink: ResultSink): void {
  sink.affected(Number(affectedRows));
  if (warningStatus > 0) sink.notice(`${warningStatus} warning(s): to see them, add SHOW WARNINGS to the text`);
}

function columnOf({ name, columnType = -1, characterSet }: FieldPacket): Column {
  const protocolName = (mysql.Types as unknown as Record<number, string>)[columnType] ?? `type ${columnType}`;
  const [text, binary = text] = TYPE_NAMES[protocolName] ?? [protocolName.toLowerCase()];
  const type = characterSet === BINARY_CHARSET ? binary : text;
  return { name, type, is_number: NUMBER_TYPE.test(type) };
}

function textOf(bytes: Buffer | null, isBinary = false): string | null {
  if (bytes === null) return null;
  return isBinary ? `0x${bytes.toString('hex')}` : bytes.toString();
}

function translate(error: QueryError): SqlError {
  if (error instanceof SqlError) return error;
  const { errno = 0, sqlState, message } = error;
  return sqlState ? new MysqlError(errno, sqlState, message) : new SqlError('08006', message);
}
