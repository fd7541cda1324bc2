import type { ScalarKind, Value, ValueType } from '../../engines/engine.js';
import { textEncoder } from '../../postgres/adapter/text-output.js';
import { UTC } from '../../postgres/adapter/time-zone.js';
import { counted } from '../protocol/fields.js';
import { dateText, dateTimeText, packDateTime, packTime, timeText } from './calendar.js';
import type { Charset } from './charsets.js';

/** Null for a value that MySQL has no way to write. A value's form follows from its type, which the compiler cannot see. */
type Writer<Output> = (value: never) => Output | null;

const JSON_LITERALS: ReadonlySet<ScalarKind> = new Set([
  'int16',
  'int32',
  'int64',
  'float32',
  'float64',
  'decimal',
  'json',
]);

function postgresText(kind: ScalarKind): Writer<string> {
  const write = textEncoder({ kind });
  return (value) => write(value, UTC);
}

function floatText(kind: ScalarKind): Writer<string> {
  const write = postgresText(kind);
  return (value: number) =>
    Number.isFinite(value) ? (write(value as never)?.replace(/e\+?(-?)0*/, 'e$1') ?? null) : null;
}

const TEXTS: Readonly<Record<ScalarKind, Writer<string>>> = {
  boolean: (value: boolean): string => (value ? '1' : '0'),
  int16: String,
  int32: String,
  int64: String,
  float32: floatText('float32'),
  float64: floatText('float64'),
  decimal: String,
  text: String,
  json: String,
  uuid: String,
  bits: String,
  bytes: (value: Uint8Array): string => `0x${Buffer.from(value).toString('hex')}`,
  date: dateText,
  time: timeText,
  timestamp: dateTimeText,
  timestamptz: dateTimeText,
  // MySQL has no such types, so they read as they do over the other protocol.
  timetz: postgresText('timetz'),
  interval: postgresText('interval'),
};

/** MySQL has no arrays but those of JSON. */
function jsonArray(kind: ScalarKind, items: readonly Value[]): string {
  const elements = items.map((item) => {
    if (item === null || kind === 'boolean') return String(item);
    const text = TEXTS[kind](item as never);
    return text !== null && JSON_LITERALS.has(kind) ? text : JSON.stringify(text);
  });
  return `[${elements.join(', ')}]`;
}

function textOf(value: Value, { kind, array }: ValueType): string | null {
  if (value === null) return null;
  return array ? jsonArray(kind, value as readonly Value[]) : TEXTS[kind](value as never);
}

/** A field of a text row, or null for NULL. */
export function textField(value: Value, type: ValueType, charset: Charset): Buffer | null {
  if (value instanceof Uint8Array) return counted(Buffer.from(value));
  const text = textOf(value, type);
  return text === null ? null : counted(charset.encode(text));
}

function fixed(size: number, write: (field: Buffer) => void): Buffer {
  const field = Buffer.allocUnsafe(size);
  write(field);
  return field;
}

/** A field of a binary row, or null for NULL. */
export function binaryField(value: Value, type: ValueType, charset: Charset): Buffer | null {
  const text = textOf(value, type);
  if (text === null) return null;
  switch (type.array ? 'json' : type.kind) {
    case 'boolean':
      return Buffer.of(Number(value));
    case 'int16':
      return fixed(2, (field) => field.writeInt16LE(value as number));
    case 'int32':
      return fixed(4, (field) => field.writeInt32LE(value as number));
    case 'int64':
      return fixed(8, (field) => field.writeBigInt64LE(value as bigint));
    case 'float32':
      return fixed(4, (field) => field.writeFloatLE(value as number));
    case 'float64':
      return fixed(8, (field) => field.writeDoubleLE(value as number));
    case 'date':
    case 'timestamp':
    case 'timestamptz':
      return packDateTime(text);
    case 'time':
      return packTime(text);
    default:
      return textField(value, type, charset);
  }
}
