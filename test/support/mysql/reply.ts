import { Cursor, type Flag, STATUS, show } from './bytes.js';

export type Value = string | null;

export interface Column {
  readonly kind: 'column';
  readonly name: string;
  readonly origin: string;
  readonly collation: number;
  readonly width: number;
  readonly type: number;
  readonly flags: number;
  readonly decimals: number;
  /** COM_FIELD_LIST adds the default value. */
  readonly rest: string;
}

/** An OK or EOF packet. */
export interface Ending {
  readonly kind: 'ok' | 'eof' | 'end of rows';
  readonly affected: string;
  readonly insertId: string;
  readonly status: readonly Flag[];
  readonly warnings: number;
  /** The message, and what session tracking reports. */
  readonly info: string;
}

export interface Failure {
  readonly kind: 'error';
  readonly code: number;
  readonly sqlState: string;
  readonly message: string;
}

export type Packet =
  | Column
  | Ending
  | Failure
  | { readonly kind: 'row'; readonly values: readonly Value[] }
  | { readonly kind: 'prepared'; readonly columns: number; readonly parameters: number; readonly warnings: number }
  | { readonly kind: 'file' | 'string'; readonly text: string };

const flagsOf = (bits: number): Flag[] => (Object.keys(STATUS) as Flag[]).filter((flag) => bits & STATUS[flag]);

export function decodeOk(payload: Buffer): Ending {
  const at = new Cursor(payload);
  const kind = at.int(1) === 0 ? 'ok' : 'end of rows';
  const [affected, insertId] = [String(at.length()), String(at.length())];
  return {
    kind,
    affected,
    insertId,
    status: flagsOf(at.int(2)),
    warnings: at.int(2),
    info: at.take().toString('latin1'),
  };
}

export function decodeEof(payload: Buffer): Ending {
  if (payload.length !== 5 || payload[0] !== 254)
    throw new Error(`Not an EOF packet: ${payload.toString('hex', 0, 40)}`);
  const [warnings, status] = [payload.readUInt16LE(1), flagsOf(payload.readUInt16LE(3))];
  return { kind: 'eof', affected: '0', insertId: '0', status, warnings, info: '' };
}

export function decodeFailure(payload: Buffer): Failure {
  const start = payload[3] === 0x23 ? 9 : 3;
  const sqlState = payload.toString('latin1', 4, start);
  return { kind: 'error', code: payload.readUInt16LE(1), sqlState, message: show(payload.subarray(start)) };
}

export function decodeColumn(payload: Buffer): Column {
  const at = new Cursor(payload);
  const [catalog, schema, alias, table, name = '', column] = Array.from({ length: 6 }, () => show(at.sized()));
  if (catalog !== 'def' || at.int(1) !== 12) throw new Error(`Not a column: ${payload.toString('hex', 0, 40)}`);
  const fixed = { collation: at.int(2), width: at.int(4), type: at.int(1), flags: at.int(2), decimals: at.int(1) };
  return {
    kind: 'column',
    name,
    origin: [schema, alias, table, column].join('.'),
    ...fixed,
    rest: show(at.take().subarray(2)),
  };
}

const INTEGER_SIZES: Readonly<Record<number, number>> = { 1: 1, 2: 2, 13: 2, 3: 4, 9: 4, 8: 8 };
const TEMPORAL_TYPES = [7, 10, 11, 12];

/** Dates and times stay in hex. */
function binaryValue(at: Cursor, { type, flags }: Column): string {
  const size = INTEGER_SIZES[type];
  if (size) {
    const unsigned = Buffer.concat([at.take(size)], 8).readBigUInt64LE();
    return String(flags & 32 ? unsigned : BigInt.asIntN(8 * size, unsigned));
  }
  if (type === 4) return String(at.take(4).readFloatLE());
  if (type === 5) return String(at.take(8).readDoubleLE());
  return TEMPORAL_TYPES.includes(type) ? at.sized().toString('hex') : show(at.sized());
}

export function decodeRow(payload: Buffer, columns: readonly Column[], binary: boolean): Value[] {
  const at = new Cursor(payload);
  const nulls = binary ? at.take(1 + ((columns.length + 9) >> 3)).subarray(1) : undefined;
  const values = columns.map((column, index) => {
    if (nulls) return (nulls.readUInt8((index + 2) >> 3) >> ((index + 2) % 8)) & 1 ? null : binaryValue(at, column);
    const field = at.nullable();
    return field && show(field);
  });
  if (!at.isDone) throw new Error('A row is longer than its columns');
  return values;
}

/** All that answers one command. */
export class Reply {
  readonly packets: Packet[] = [];
  /** Of a prepared statement. It is in no transcript. */
  statementId = 0;

  get rows(): (readonly Value[])[] {
    return this.packets.flatMap((packet) => (packet.kind === 'row' ? [packet.values] : []));
  }

  /** The first value of each row. */
  get column(): (Value | undefined)[] {
    return this.rows.map((row) => row[0]);
  }

  get columns(): Column[] {
    return this.packets.filter((packet) => packet.kind === 'column');
  }

  get names(): string[] {
    return this.columns.map(({ name }) => name);
  }

  get error(): Failure | undefined {
    return this.packets.find((packet) => packet.kind === 'error');
  }

  get code(): number | undefined {
    return this.error?.code;
  }

  /** The last OK or EOF packet. */
  get end(): Ending {
    const ending = this.packets.findLast((packet) => 'status' in packet);
    if (!ending) throw new Error(`No OK or EOF packet in ${JSON.stringify(this.packets)}`);
    return ending;
  }
}
