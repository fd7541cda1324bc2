import { int } from '../protocol/fields.js';
import { PayloadReader } from '../protocol/reader.js';

// Dates and times, as text and in the binary protocol.

const DAY_MS = 86_400_000;
const DAY_MICROS = 86_400_000_000n;
const FIRST_DAY = -719_162;
const LAST_DAY = 2_932_896;

const padded = (value: number | bigint, digits = 2): string => String(value).padStart(digits, '0');
const numbersIn = (text: string): number[] => text.split(/\D/).map(Number);

/** Null outside the years 1 to 9999, which is what MySQL's own date arithmetic gives. */
export function dateText(days: number): string | null {
  return days >= FIRST_DAY && days <= LAST_DAY ? new Date(days * DAY_MS).toISOString().slice(0, 10) : null;
}

export function timeText(micros: bigint): string {
  const seconds = micros / 1_000_000n;
  const clock = [seconds / 3600n, (seconds / 60n) % 60n, seconds % 60n].map((part) => padded(part)).join(':');
  return `${clock}.${padded(micros % 1_000_000n, 6)}`;
}

/** In UTC. A number is an infinity. */
export function dateTimeText(micros: bigint | number): string | null {
  if (typeof micros === 'number') return null;
  const ofDay = ((micros % DAY_MICROS) + DAY_MICROS) % DAY_MICROS;
  const date = dateText(Number((micros - ofDay) / DAY_MICROS));
  return date && `${date} ${timeText(ofDay)}`;
}

/** From the text of a date, with or without a time. */
export function packDateTime(text: string): Buffer {
  const [year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0, micros = 0] = numbersIn(text);
  const length = micros > 0 ? 11 : hour + minute + second > 0 ? 7 : 4;
  const fields = [int(1, length), int(2, year), Buffer.of(month, day, hour, minute, second), int(4, micros)];
  return Buffer.concat(fields, 1 + length);
}

export function packTime(text: string): Buffer {
  const [hours = 0, minute = 0, second = 0, micros = 0] = numbersIn(text);
  const length = micros > 0 ? 12 : 8;
  const fields = [Buffer.of(length, 0), int(4, Math.floor(hours / 24)), Buffer.of(hours % 24, minute, second)];
  return Buffer.concat([...fields, int(4, micros)], 1 + length);
}

/** A client leaves out the trailing fields that are zero. */
function fieldsOf(packed: Buffer, sizes: readonly number[]): number[] {
  const reader = new PayloadReader(packed);
  return sizes.map((size) => (reader.remaining > 0 ? reader.int(size) : 0));
}

function clockText(hours: number, [minute = 0, second = 0, micros = 0]: readonly number[]): string {
  return `${padded(hours)}:${padded(minute)}:${padded(second)}${micros > 0 ? `.${padded(micros, 6)}` : ''}`;
}

export function unpackDateTime(packed: Buffer, withTime: boolean): string {
  const [year = 0, month = 0, day = 0, hour = 0, ...rest] = fieldsOf(packed, [2, 1, 1, 1, 1, 1, 4]);
  const date = `${padded(year, 4)}-${padded(month)}-${padded(day)}`;
  return withTime ? `${date} ${clockText(hour, rest)}` : date;
}

export function unpackTime(packed: Buffer): string {
  const [isNegative, days = 0, hour = 0, ...rest] = fieldsOf(packed, [1, 4, 1, 1, 1, 4]);
  return (isNegative ? '-' : '') + clockText(days * 24 + hour, rest);
}
