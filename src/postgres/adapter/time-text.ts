import type { Interval } from '../../engines/engine.js';
import type { Zone } from './time-zone.js';

const DAY_SECONDS = 86_400;
/** The Gregorian calendar repeats after 400 years. */
const CYCLE_DAYS = 146_097;
/** From 1 March of the year 0 to 1970. Years that begin in March end with their leap day. */
const MARCH_OF_YEAR_0 = 719_468;
const TWO_DIGITS = Array.from({ length: 100 }, (_, value) => String(value).padStart(2, '0'));

const two = (value: number): string => TWO_DIGITS[value] ?? String(value);
const infinite = (value: number): string => (value > 0 ? 'infinity' : '-infinity');

function floorDivide(value: bigint, by: bigint): bigint {
  return (value < 0n ? value - by + 1n : value) / by;
}

/** `rest` goes between the date and the era. */
export function dateText(days: number, rest = ''): string {
  if (!Number.isFinite(days)) return infinite(days);
  // A Date for each value would cost more than all the rest of a row.
  const cycle = Math.floor((days + MARCH_OF_YEAR_0) / CYCLE_DAYS);
  const inCycle = days + MARCH_OF_YEAR_0 - cycle * CYCLE_DAYS;
  const century = Math.min(Math.floor(inCycle / 36_524), 3);
  const inCentury = inCycle - century * 36_524;
  const fourYears = Math.floor(inCentury / 1461);
  const inFour = Math.min(Math.floor((inCentury % 1461) / 365), 3);
  const inYear = (inCentury % 1461) - inFour * 365;
  // From March on, each five months have 153 days.
  const sinceMarch = Math.floor((5 * inYear + 2) / 153);
  const day = inYear - Math.floor((153 * sinceMarch + 2) / 5) + 1;
  const year = cycle * 400 + century * 100 + fourYears * 4 + inFour + Number(sinceMarch >= 10);
  const digits = year >= 1000 ? year : String(year > 0 ? year : 1 - year).padStart(4, '0');
  return `${digits}-${two(((sinceMarch + 2) % 12) + 1)}-${two(day)}${rest}${year > 0 ? '' : ' BC'}`;
}

export function timeText(micros: bigint): string {
  return clockText(Number(micros / 1_000_000n), Number(micros % 1_000_000n));
}

function clockText(seconds: number, fraction: number): string {
  const clock = `${two(Math.floor(seconds / 3600))}:${two(Math.floor(seconds / 60) % 60)}:${two(seconds % 60)}`;
  return fraction === 0 ? clock : `${clock}.${String(fraction).padStart(6, '0').replace(/0+$/, '')}`;
}

export function offsetText(seconds: number): string {
  const clock = clockText(Math.abs(seconds), 0);
  return `${seconds < 0 ? '-' : '+'}${clock.replace(/(:00){1,2}$/, '')}`;
}

export function timestampText(micros: bigint | number, zone?: Zone): string {
  if (typeof micros === 'number') return infinite(micros);
  const whole = floorDivide(micros, 1_000_000n);
  const offset = zone?.(Number(whole));
  const local = Number(whole) + (offset ?? 0);
  const days = Math.floor(local / DAY_SECONDS);
  const clock = clockText(local - days * DAY_SECONDS, Number(micros - whole * 1_000_000n));
  return dateText(days, ` ${clock}${offset === undefined ? '' : offsetText(offset)}`);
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
