const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const CLOCK = { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
const MINUTE = new Intl.DateTimeFormat('en', CLOCK);
const SECOND = new Intl.DateTimeFormat('en', { ...CLOCK, second: '2-digit' });
const DAY = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric' });

export const count = (value: number): string => WHOLE.format(value);
export const compact = (value: number): string => COMPACT.format(value);

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

export function duration(ms: number | null): string {
  if (ms === null) return '–';
  const tenths = (value: number): string => String(Number(value.toFixed(value < 10 ? 1 : 0)));
  if (ms < 999.5) return `${tenths(ms)}\u00a0ms`;
  if (ms < 120_000) return `${tenths(ms / 1000)}\u00a0s`;
  if (ms < 7_200_000) return `${tenths(ms / 60_000)}\u00a0min`;
  return `${tenths(ms / 3_600_000)}\u00a0h`;
}

export const minute = (at: number): string => MINUTE.format(at);
export const day = (at: number): string => DAY.format(at);

/** In the browser's time zone, with the date unless that is today. */
export function moment(at: string | number): string {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? SECOND.format(date) : `${DAY.format(date)}, ${SECOND.format(date)}`;
}

/** The gateway words its errors as SQL servers do, in lower case and with no full stop. */
export function sentence(text: string): string {
  const capitalised = /^[a-z]+ /.test(text) ? text.charAt(0).toUpperCase() + text.slice(1) : text;
  return /[.!?]$/.test(text) ? capitalised : `${capitalised}.`;
}

export function sum<Item>(items: readonly Item[], amount: (item: Item) => number): number {
  return items.reduce((total, item) => total + amount(item), 0);
}
