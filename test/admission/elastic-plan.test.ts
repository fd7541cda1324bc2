import { expect, test } from 'vitest';
import { extraSlotsAt } from '../../src/admission/elastic-plan.js';
import { queue, setUp, states } from './support.js';

const MINUTE_MS = 60_000;
const plan = (start, end, timeZone = 'UTC', extraSlots = 1) => ({ start, end, timeZone, extraSlots });
const slotsAt = (plans, day, times) => times.map((time) => extraSlotsAt(plans, Date.parse(`${day}T${time}Z`)));

test('a plan includes its start and not its end', () => {
  const times = ['08:59:59', '09:00', '16:59:59', '17:00'];
  expect(slotsAt([plan('09:00', '17:00')], '2026-01-15', times)).toEqual([0, 1, 1, 0]);
});

test('a plan may span, begin at or end at midnight', () => {
  const times = ['21:59', '23:59', '00:00', '00:30', '02:00'];
  expect(slotsAt([plan('22:00', '02:00')], '2026-01-15', times)).toEqual([0, 1, 1, 1, 0]);
  expect(slotsAt([plan('00:00', '02:00')], '2026-01-15', times)).toEqual([0, 0, 1, 1, 0]);
  expect(slotsAt([plan('22:00', '00:00')], '2026-01-15', times)).toEqual([0, 1, 0, 0, 0]);
  expect(slotsAt([plan('00:00', '24:00')], '2026-01-15', times)).toEqual([1, 1, 1, 1, 1]);
});

test('of overlapping plans the largest applies', () => {
  const plans = [plan('08:00', '12:00', 'UTC', 2), plan('10:00', '14:00', 'UTC', 5)];
  expect(slotsAt(plans, '2026-01-15', ['09:00', '11:00', '13:00', '15:00'])).toEqual([2, 5, 5, 0]);
});

test('times are those of the time zone, in winter and in summer', () => {
  expect(slotsAt([plan('09:00', '10:00', 'Asia/Kathmandu')], '2026-01-15', ['03:14', '03:15'])).toEqual([0, 1]);
  const plans = [plan('09:00', '10:00', 'Europe/Berlin')];
  expect(slotsAt(plans, '2026-01-15', ['07:30', '08:30'])).toEqual([0, 1]);
  expect(slotsAt(plans, '2026-07-15', ['07:30', '08:30'])).toEqual([1, 0]);
});

test('the hour that daylight saving skips does not count, and the one that it repeats counts twice', () => {
  const plans = [plan('02:30', '03:30', 'Europe/Berlin')];
  expect(slotsAt(plans, '2026-03-29', ['00:59', '01:00', '01:29', '01:30'])).toEqual([0, 1, 1, 0]);
  expect(slotsAt(plans, '2026-10-25', ['00:29', '00:30', '01:00', '01:30', '02:30'])).toEqual([0, 1, 0, 1, 0]);
});

test('waiters start when a plan begins, and what runs when it ends is left alone', () => {
  const { ask, clock, resize } = setUp(queue('q'));
  clock.advance(12_345);
  resize(1, { elasticPlans: [plan('00:05', '00:10', 'UTC', 2)] });
  const tickets = [ask(), ask(), ask(), ask()];
  clock.advance(5 * MINUTE_MS - 12_346);
  expect(states(tickets)).toBe('running waiting waiting waiting');
  clock.advance(1);
  expect(states(tickets)).toBe('running running running waiting');
  clock.advance(5 * MINUTE_MS);
  tickets[0].release();
  tickets[1].release();
  expect(states(tickets)).toBe('released released running waiting');
  resize(2);
  expect(tickets[3].state).toBe('running');
  expect(clock.timers.size).toBe(0);
});
