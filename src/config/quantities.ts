import { BadValue } from './config-error.js';
import type { ValueType } from './value-types.js';

type Units = Readonly<Record<string, number>>;

const BYTES: Units = { B: 1, kB: 2 ** 10, MB: 2 ** 20, GB: 2 ** 30, TB: 2 ** 40, PB: 2 ** 50 };
const MILLISECONDS: Units = { ns: 1e-6, us: 1e-3, ms: 1, s: 1000, m: 60_000, min: 60_000, h: 3_600_000, d: 86_400_000 };

/** Read as whole bytes. */
export function dataSize(min: string, max: string): ValueType<number> {
  return quantity('data size', BYTES, min, max);
}

/** Read as whole milliseconds. */
export function duration(min: string, max: string): ValueType<number> {
  return quantity('duration', MILLISECONDS, min, max);
}

/** Whole bytes in the largest unit that loses nothing, as a file would have them. */
export function showSize(bytes: number): string {
  return inLargestUnit(bytes, BYTES, ['PB', 'TB', 'GB', 'MB', 'kB']) ?? `${bytes}B`;
}

/** The same for whole milliseconds. */
export function showDuration(ms: number): string {
  return inLargestUnit(ms, MILLISECONDS, ['d', 'h', 'm', 's']) ?? `${ms}ms`;
}

function inLargestUnit(value: number, units: Units, largestFirst: readonly string[]): string | undefined {
  const unit = largestFirst.find((each) => value > 0 && value % (units[each] as number) === 0);
  return unit && `${value / (units[unit] as number)}${unit}`;
}

function quantity(name: string, units: Units, min: string, max: string): ValueType<number> {
  const range = `${min} to ${max}`;
  return {
    name,
    range,
    parse(text): number {
      const value = measure(text, units);
      if (value < measure(min, units) || value > measure(max, units)) {
        throw new BadValue(`is out of range, must be ${range}`);
      }
      return Math.round(value);
    },
  };
}

function measure(text: string, units: Units): number {
  const names = Object.keys(units).join(', ');
  const [, amount, unit] = /^(-?\d+(?:\.\d+)?)\s*([a-z]*)$/.exec(text.toLowerCase()) ?? [];
  if (amount === undefined) throw new BadValue(`must be a number such as 10 or 1.5, then a unit (${names})`);
  if (unit === '') throw new BadValue(`needs a unit (${names})`);
  const factor = Object.entries(units).find(([name]) => name.toLowerCase() === unit)?.[1];
  if (factor === undefined) throw new BadValue(`has an unknown unit, must end in one of ${names}`);
  return Number(amount) * factor;
}
