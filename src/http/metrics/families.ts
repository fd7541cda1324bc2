import type { Sources } from '../../catalog/sources.js';
import type { Monitor } from '../monitor/monitor.js';
import type { QueueReading, Reading } from '../monitor/readings.js';

/** What one scrape reads, once for all the metrics. */
export interface Scrape {
  readonly sources: Sources;
  readonly monitor: Monitor;
  readonly queues: readonly QueueReading[];
  /** The queues, and what runs outside them. */
  readonly lanes: readonly Reading[];
}

export type Labels = Readonly<Record<string, string>>;
/** `suffix` is for the parts of a histogram. */
export type Value = readonly [labels: Labels, value: number, suffix?: string];

/** Label values come only from the configuration, from definitions and from fixed lists: never from a client. */
export interface Family {
  /** Without `sluice_`. Dashboards depend on it. */
  readonly name: string;
  readonly type: 'gauge' | 'counter' | 'histogram';
  readonly help: string;
  values(scrape: Scrape): Iterable<Value>;
}

export function gauge(name: string, help: string, values: Family['values']): Family {
  return { name, type: 'gauge', help, values };
}

export function counter(name: string, help: string, values: Family['values']): Family {
  return { name, type: 'counter', help, values };
}

export function single(value: (scrape: Scrape) => number): Family['values'] {
  return (scrape): Value[] => [[{}, value(scrape)]];
}

/** A value that is not finite is left out. */
export function perWarehouse(value: (warehouse: string, sources: Sources) => number): Family['values'] {
  return ({ sources }): Value[] =>
    [...sources.config().warehouses.keys()]
      .map((warehouse): Value => [{ warehouse }, value(warehouse, sources)])
      .filter(([, number]) => Number.isFinite(number));
}

export function perWarehouseBy<Kind extends string>(
  label: string,
  kinds: readonly Kind[],
  value: (warehouse: string, kind: Kind, sources: Sources) => number,
): Family['values'] {
  return ({ sources }): Value[] =>
    [...sources.config().warehouses.keys()].flatMap((warehouse) =>
      kinds.map((kind): Value => [{ warehouse, [label]: kind }, value(warehouse, kind, sources)]),
    );
}
