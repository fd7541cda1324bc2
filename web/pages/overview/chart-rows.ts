import type { Point, Series } from '../../data/contract';
import type { History } from './use-history';

export interface Row {
  readonly at: number;
  /** One for each series. Null is a gap. */
  readonly values: readonly (number | null)[];
}

export type Reader = (point: Point) => number | null;

/** A row for every step. A step without a point reads as `idle`, and a time when the gateway was stopped as a gap. */
export function chartRows({ steps, step_ms }: History, series: readonly Series[], read: Reader, idle: 0 | null): Row[] {
  const lookups = series.map(({ points }) => new Map(points.map((point) => [point.at, read(point)])));
  return steps.flatMap((at, index) => {
    const row = { at, values: lookups.map((lookup) => lookup.get(at) ?? idle) };
    const previous = steps[index - 1];
    if (previous !== undefined && at - previous <= 2 * step_ms) return row;
    // A step is drawn from the row before it, which the first of a run lacks.
    const start = { ...row, at: at - step_ms };
    return previous === undefined
      ? [start, row]
      : [{ at: previous + step_ms, values: series.map(() => null) }, start, row];
  });
}

/** Times on round numbers of the local clock. */
export function timeTicks(start: number, end: number, everyMs: number): number[] {
  const offset = new Date(end).getTimezoneOffset() * 60_000;
  const ticks: number[] = [];
  for (let at = Math.ceil((start - offset) / everyMs) * everyMs + offset; at <= end; at += everyMs) ticks.push(at);
  return ticks;
}
