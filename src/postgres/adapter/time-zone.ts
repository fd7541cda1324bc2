const DAY_SECONDS = 86_400;
const CYCLE_SECONDS = 146_097 * DAY_SECONDS;
/** `Date` ends before timestamps do. That far out, a zone's rules repeat with the calendar. */
const DATE_LIMIT_SECONDS = 600 * CYCLE_SECONDS;
const MAX_CACHED_DAYS = 16_384;

/** Seconds east of UTC at an instant, which is given in seconds since 1970. */
export type Zone = (seconds: number) => number;

export const UTC: Zone = () => 0;

export function zoneNamed(timeZone: string): Zone {
  if (timeZone === 'UTC') return UTC;
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset', hour: 'numeric' });
  const lookUp: Zone = (seconds) => {
    const near = Math.abs(seconds) < DATE_LIMIT_SECONDS ? seconds : seconds - Math.sign(seconds) * 300 * CYCLE_SECONDS;
    const [, sign, h = 0, m = 0, s = 0] = /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(format.format(near * 1000)) ?? [];
    return (sign === '-' ? -1 : 1) * (Number(h) * 3600 + Number(m) * 60 + Number(s));
  };
  const midnights = new Map<number, number>();
  const atMidnight = (day: number): number => {
    if (midnights.size > MAX_CACHED_DAYS) midnights.clear();
    const offset = midnights.get(day) ?? lookUp(day * DAY_SECONDS);
    midnights.set(day, offset);
    return offset;
  };
  return (seconds) => {
    const day = Math.floor(seconds / DAY_SECONDS);
    const offset = atMidnight(day);
    return offset === atMidnight(day + 1) ? offset : lookUp(seconds);
  };
}
