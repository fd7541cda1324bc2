import { LRUCache } from 'lru-cache';
import { type Zone, zoneNamed } from '../../postgres/adapter/time-zone.js';
import type { Interval, ZonedTime } from '../engine.js';
import { notTrino } from './page.js';

// Trino's texts for dates, times and intervals, as the engine interface holds them.

const DAY_SECONDS = 86_400;
const MILLION = 1_000_000n;
/** The calendar repeats after 400 years, which brings any year within the range of `Date`. */
const CYCLE_DAYS = 146_097;

const zones = new LRUCache<string, Zone>({ max: 1024, memoMethod: (name: string): Zone => zoneNamed(name) });

function parts(pattern: RegExp, text: string): string[] {
  const found = pattern.exec(text);
  if (!found) throw notTrino();
  return found.slice(1);
}

export function readDate(text: string): number {
  const [year = 0, month = 0, day] = parts(/^([+-]?\d+)-(\d\d)-(\d\d)$/, text).map(Number);
  const cycles = Math.floor(year / 400) - 5;
  return Date.UTC(year - 400 * cycles, month - 1, day) / (1000 * DAY_SECONDS) + cycles * CYCLE_DAYS;
}

export function readTime(text: string): bigint {
  const [hours, minutes, seconds, fraction = ''] = parts(/^(\d\d):(\d\d):(\d\d)(?:\.(\d{1,6}))?$/, text);
  return BigInt(
    (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) * 1e6 + Number(fraction.padEnd(6, '0')),
  );
}

function readOffset(text: string): number {
  const [sign, hours, minutes] = parts(/^([+-])(\d\d):(\d\d)$/, text);
  const seconds = Number(hours) * 3600 + Number(minutes) * 60;
  return sign === '-' ? 0 - seconds : seconds;
}

export function readZonedTime(text: string): ZonedTime {
  return { micros: readTime(text.slice(0, -6)), offset: readOffset(text.slice(-6)) };
}

export function readTimestamp(text: string): bigint {
  const [date = '', time = ''] = text.split(' ');
  return BigInt(readDate(date) * DAY_SECONDS) * MILLION + readTime(time);
}

/** Trino names the zone and not its offset, so the hour that repeats when clocks go back is read as the first. */
export function readInstant(text: string, onAmbiguous: (text: string) => void): bigint {
  const local = readTimestamp(text);
  const name = text.slice(text.lastIndexOf(' ') + 1);
  if (name === 'UTC') return local;
  if (/^[+-]/.test(name)) return local - BigInt(readOffset(name)) * MILLION;
  const zone = zones.memo(name);
  const seconds = Math.floor(Number(local / 1000n) / 1000);
  const [before, after] = [zone(seconds - DAY_SECONDS), zone(seconds + DAY_SECONDS)];
  const fits = (offset: number): boolean => zone(seconds - offset) === offset;
  if (before !== after && fits(before) && fits(after)) onAmbiguous(text);
  return local - BigInt(before === after || fits(before) ? before : after) * MILLION;
}

export function readInterval(text: string): Interval {
  const [minus, count, rest = ''] = parts(/^(-?)(\d+)([- ].+)$/, text);
  const signed = (value: number): number => (minus ? 0 - value : value);
  if (rest.startsWith('-')) return { months: signed(Number(count) * 12 - Number(rest)), days: 0, micros: 0n };
  return { months: 0, days: signed(Number(count)), micros: BigInt(signed(1)) * readTime(rest.slice(1)) };
}
