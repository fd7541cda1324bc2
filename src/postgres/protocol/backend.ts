import { SqlError } from '../../errors.js';
import { Backend, Status, type TransactionStatus } from './codes.js';
import { MessageReader } from './reader.js';
import { MessageWriter } from './writer.js';

const writer: MessageWriter = new MessageWriter();

export const PARSE_COMPLETE: Buffer = writer.begin(Backend.ParseComplete).end().take();
export const BIND_COMPLETE: Buffer = writer.begin(Backend.BindComplete).end().take();
export const CLOSE_COMPLETE: Buffer = writer.begin(Backend.CloseComplete).end().take();
export const NO_DATA: Buffer = writer.begin(Backend.NoData).end().take();
export const EMPTY_QUERY_RESPONSE: Buffer = writer.begin(Backend.EmptyQueryResponse).end().take();
export const PORTAL_SUSPENDED: Buffer = writer.begin(Backend.PortalSuspended).end().take();

const READY: Readonly<Record<TransactionStatus, Buffer>> = {
  [Status.Idle]: writer.begin(Backend.ReadyForQuery).byte(Status.Idle).end().take(),
  [Status.InTransaction]: writer.begin(Backend.ReadyForQuery).byte(Status.InTransaction).end().take(),
  [Status.Failed]: writer.begin(Backend.ReadyForQuery).byte(Status.Failed).end().take(),
};

export function readyForQuery(status: TransactionStatus): Buffer {
  return READY[status];
}

export function commandComplete(tag: string): Buffer {
  return writer.begin(Backend.CommandComplete).cstring(tag).end().take();
}

export function backendKeyData(pid: number, secret: number): Buffer {
  return writer.begin(Backend.BackendKeyData).int32(pid).int32(secret).end().take();
}

/** Name and value hold one character per byte. */
export function parameterStatus(name: string, value: string): Buffer {
  return writer.begin(Backend.ParameterStatus).cstring(name, 'latin1').cstring(value, 'latin1').end().take();
}

export function decodeParameterStatus(message: Buffer): [name: string, value: string] {
  const reader = new MessageReader(message);
  return [reader.cstring('latin1'), reader.cstring('latin1')];
}

export function dataRow(values: readonly (Buffer | null)[]): Buffer {
  writer.begin(Backend.DataRow).int16(values.length);
  for (const value of values) {
    if (value) writer.int32(value.length).bytes(value);
    else writer.int32(-1);
  }
  return writer.end().take();
}

export function decodeDataRow(message: Buffer): (Buffer | null)[] {
  const reader = new MessageReader(message);
  return reader.list(() => reader.value());
}

export function errorResponse(error: SqlError, severity: 'ERROR' | 'FATAL' = 'ERROR'): Buffer {
  return report(Backend.ErrorResponse, severity, error);
}

export function noticeResponse(severity: 'NOTICE' | 'WARNING', sqlState: string, message: string): Buffer {
  return report(Backend.NoticeResponse, severity, { sqlState, message, notes: {} });
}

function report(type: number, severity: string, error: Pick<SqlError, 'sqlState' | 'message' | 'notes'>): Buffer {
  const { detail, hint, position, routine } = error.notes;
  const { sqlState, message } = error;
  const fields = { S: severity, V: severity, C: sqlState, M: message, D: detail, H: hint, P: position, R: routine };
  writer.begin(type);
  for (const [code, value] of Object.entries(fields)) {
    if (value !== undefined) writer.text(code).cstring(String(value));
  }
  return writer.byte(0).end().take();
}

/** The same error or notice, pointing at another place in the statement. */
export function withPosition(response: Buffer, move: (position: number) => number): Buffer {
  const reader = new MessageReader(response);
  writer.begin(response[0] as number);
  for (let code = reader.byte(); code !== 0; code = reader.byte()) {
    const value = reader.cstring('latin1');
    writer.byte(code).cstring(String.fromCharCode(code) === 'P' ? String(move(Number(value))) : value, 'latin1');
  }
  return writer.byte(0).end().take();
}

/** An ErrorResponse that a server sent. */
export class ServerError extends SqlError {
  /** The server closes the connection after it. */
  readonly fatal: boolean;

  constructor(response: Buffer) {
    const reader = new MessageReader(response);
    const fields = new Map<string, string>();
    for (let code = reader.byte(); code !== 0; code = reader.byte()) {
      fields.set(String.fromCharCode(code), reader.cstring());
    }
    super(fields.get('C') ?? 'XX000', fields.get('M') ?? '', { detail: fields.get('D'), hint: fields.get('H') });
    this.fatal = fields.get('V') === 'FATAL' || fields.get('V') === 'PANIC';
  }
}
