import { GatewayError, type Reason, SqlError } from '../../errors.js';
import { Marker } from './codes.js';
import { int } from './fields.js';

const UNKNOWN_ERROR = 1105;
/** A client library copies a message into a buffer of this size. */
const MOST_MESSAGE_BYTES = 511;

const CODES: Readonly<Record<Reason, readonly [code: number, sqlState: string]>> = {
  'queue-full': [1226, '42000'],
  'row-full': [1226, '42000'],
  'rate-exceeded': [1226, '42000'],
  'big-query': [3024, 'HY000'],
  'queue-timeout': [3024, 'HY000'],
  'pool-timeout': [3024, 'HY000'],
  suspended: [1290, 'HY000'],
  'queue-cleared': [1317, '70100'],
  cancelled: [1317, '70100'],
  'server-unreachable': [1429, '08S01'],
  'server-lost': [1158, '08S01'],
  'outcome-unknown': [1180, 'HY000'],
  'not-admin': [1227, '42000'],
  'no-such-object': [1210, 'HY000'],
  'already-exists': [1210, 'HY000'],
  'bad-value': [1210, 'HY000'],
  'not-supported': [1235, '42000'],
  'limit-exceeded': [1226, '42000'],
  'storage-failure': [1030, 'HY000'],
  'too-many-clients': [1040, '08004'],
  'shutting-down': [1053, '08S01'],
  'protocol-violation': [1835, 'HY000'],
};

/** What the system tables' engine reports, by PostgreSQL's SQLSTATE. */
const ENGINE_CODES: ReadonlyMap<string, readonly [code: number, sqlState: string]> = new Map([
  ['42601', [1064, '42000']],
  ['42P01', [1146, '42S02']],
  ['42703', [1054, '42S22']],
  ['42883', [1305, '42000']],
  ['42501', [1142, '42000']],
  ['0A000', CODES['not-supported']],
  ['57014', CODES.cancelled],
]);

/** An error with a MySQL error number: a server's, or one that the gateway raises as a server would. */
export class MysqlError extends SqlError {
  constructor(
    readonly code: number,
    sqlState: string,
    message: string,
  ) {
    super(sqlState, message);
  }
}

export function asMysqlError(error: SqlError): MysqlError {
  if (error instanceof MysqlError) return error;
  const known = error instanceof GatewayError ? CODES[error.reason] : ENGINE_CODES.get(error.sqlState);
  const [code, sqlState] = known ?? [UNKNOWN_ERROR, 'HY000'];
  const { hint } = error.notes;
  return new MysqlError(code, sqlState, hint === undefined ? error.message : `${error.message}. ${hint}`);
}

export function errorPayload(error: SqlError): Buffer {
  const { code, sqlState, message } = asMysqlError(error);
  const text = Buffer.alloc(MOST_MESSAGE_BYTES);
  const length = text.write(message);
  return Buffer.concat([Buffer.of(Marker.Error), int(2, code), Buffer.from(`#${sqlState}`), text.subarray(0, length)]);
}

/** An error that comes before the handshake has no SQLSTATE. */
export function decodeError(payload: Buffer): MysqlError {
  const hasState = payload[3] === 0x23;
  const sqlState = hasState ? payload.toString('latin1', 4, 9) : 'HY000';
  return new MysqlError(payload.readUInt16LE(1), sqlState, payload.toString('utf8', hasState ? 9 : 3));
}
