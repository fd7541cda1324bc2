import type { Viewer } from '../../cluster/topics.js';
import type { Column, ScalarKind } from '../../engines/engine.js';
import type { Sources } from '../sources.js';

export type Columns = Readonly<Record<string, ScalarKind>>;

/** A row that survives JSON: an instant is ISO text, a large integer its digits, and undefined is NULL. */
export type RecordOf<C extends Columns> = { readonly [Name in keyof C]: unknown };

export interface Table<C extends Columns = Columns> {
  readonly schema: 'hologres' | 'sluice' | 'main';
  readonly name: string;
  readonly columns: C;
  /** Only the rows that the viewer may see. Absent for the query log, which DuckDB loads from its files. */
  rows?(sources: Sources, viewer: Viewer): Iterable<RecordOf<NoInfer<C>>>;
  /** In place of `rows`, where servers or other gateways must be asked. */
  gather?(sources: Sources, viewer: Viewer, warn: (message: string) => void): Promise<Iterable<RecordOf<NoInfer<C>>>>;
}

/** Has the compiler check the rows against the columns. */
export function defineTable<const C extends Columns>(table: Table<C>): Table<C> {
  return table;
}

export function columnsOf(columns: Columns): Column[] {
  return Object.entries(columns).map(([name, kind]) => ({ name, type: { kind } }));
}

/** The wall-clock time of a `performance.now()` reading. */
export function instantOf(monotonicMs: number): string {
  return new Date(Date.now() - (performance.now() - monotonicMs)).toISOString();
}

export function roundMs(ms: number): number {
  return Math.round(ms * 1000) / 1000;
}
