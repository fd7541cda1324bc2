import type { Interval } from '../../engines/engine.js';
import type { Zone } from './time-zone.js';

const DAY_MICROS = 86_400_000_000n;
/** The Gregorian calendar repeats after 400 years. */
const CYCLE_DAYS = 146_097;

const two = (value: number | bigint): string => (value < 10 ? `0${value}` : String(value));
const infinite = (value: number): string => (value > 0 ? 'infinity' : '-infinity');

function floorDivide(value: bigint, by: bigint): bigint {
  return (value < 0n ? value - by + 1n : value) / by;
}

/** `rest` goes between the date and the era. */
export function dateText(days: number, rest = ''): string {
  if (!Number.isFinite(days)) return infinite(days);
  const date = new Date((days % CYCLE_DAYS) * 86_400_000);
  const year = date.getUTCFullYear() + 400 * Math.trunc(days / CYCLE_DAYS);
  const digits = String(year > 0 ? year : 1 - year).padStart(4, '0');
  return `${digits}-${two(date.getUTCMonth() + 1)}-${two(date.getUTCDate())}${rest}${year > 0 ? '' : ' BC'}`;
}

export function timeText(micros: bigint): string {
  const seconds = Number(micros / 1_000_000n);
  const fraction = Number(micros % 1_000_000n);
  const clock = `${two(Math.floor(seconds / 3600))}:${two(Math.floor(seconds / 60) % 60)}:${two(seconds % 60)}`;
  return fraction === 0 ? clock : `${clock}.${String(fraction).padStart(6, '0').replace(/0+$/, '')}`;
}

export function offsetText(seconds: number): string {
  const clock = timeText(BigInt(Math.abs(seconds)) * 1_000_000n);
  return `${seconds < 0 ? '-' : '+'}${clock.replace(/(:00){1,2}$/, '')}`;
}

export function timestampText(micros: bigint | number, zone?: Zone): string {
  if (typeof micros === 'number') return infinite(micros);
  const offset = zone?.(Number(floorDivide(micros, 1_000_000n)));
  const local = offset ? micros + BigInt(offset) * 1_000_000n : micros;
  const days = floorDivide(local, DAY_MICROS);
  const suffix = offset === undefined ? '' : offsetText(offset);
  return dateText(Number(days), ` ${timeText(local - days * DAY_MICROS)}${suffix}`);
}

/** In the `postgres` style, where a positive field after a negative one carries its sign. */
export function intervalText({ months, days, micros }: Interval): string {
  const fields: string[] = [];
  let plus = '';
  for (const [unit, count] of Object.entries({ year: Math.trunc(months / 12), mon: months % 12, day: days })) {
    if (count === 0) continue;
    fields.push(`${count > 0 ? plus : ''}${count} ${unit}${count === 1 ? '' : 's'}`);
    plus = count < 0 ? '+' : '';
  }
  if (micros < 0n) fields.push(`-${timeText(-micros)}`);
  else if (micros > 0n || fields.length === 0) fields.push(plus + timeText(micros));
  return fields.join(' ');
}
