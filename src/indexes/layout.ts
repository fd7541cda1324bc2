import { isDeepStrictEqual } from 'node:util';
import type { DuckDBType } from '@duckdb/node-api';
import { uninterrupted } from '../engines/duckdb/runner.js';
import { SqlError } from '../errors.js';
import type { WithRunner } from './database.js';
import type { Basis, Definition, IndexData } from './definition.js';
import type { Snapshot } from './files/listing.js';
import { checkPartitions } from './files/partitions.js';
import { stampAt } from './files/stamps.js';
import type { Summary } from './kinds/kind.js';
import { Pace } from './pace.js';
import type { FileColumn, View } from './view.js';

/** An index laid over the files that its view has now. Files are known by their places in the snapshot. */
export interface Layout {
  readonly type: DuckDBType;
  /** Undefined for a file that must be read. */
  readonly summaries: readonly (Summary | undefined)[];
  /** New or changed since they were indexed. */
  readonly changed: readonly number[];
  /** With these among its files the view has the same columns as with all: the changed, and the first of each shape. */
  readonly anchors: readonly number[];
}

const layouts = new WeakMap<IndexData, { readonly snapshot: Snapshot; readonly layout: Promise<Layout> }>();

export function basisOf({ kind }: Definition, view: View, column: FileColumn): Basis {
  return { kind, reader: view.reader([]), column: column.name, type: String(column.type) };
}

/** Fails, with the reason, where the index says nothing about what the view gives now. */
export function layoutOf(
  definition: Definition,
  data: IndexData,
  view: View,
  snapshot: Snapshot,
  withRunner: WithRunner,
): Promise<Layout> {
  const known = layouts.get(data);
  if (known?.snapshot === snapshot) return known.layout;
  const layout = layOut(definition, data, view, snapshot, withRunner);
  layouts.set(data, { snapshot, layout });
  layout.catch((error: unknown) => {
    // A lack of memory or of file handles passes.
    if (!(error instanceof SqlError && /^(0A|42|55)/.test(error.sqlState))) layouts.delete(data);
  });
  return layout;
}

async function layOut(
  definition: Definition,
  data: IndexData,
  view: View,
  { paths, stamps }: Snapshot,
  withRunner: WithRunner,
): Promise<Layout> {
  checkPartitions(paths);
  const summaries: (Summary | undefined)[] = [];
  const changed: number[] = [];
  const anchors: number[] = [];
  const shapes = new Set<string>();
  const pace = new Pace();
  for (const [at, path] of paths.entries()) {
    const stored = data.files.get(path);
    const file = stored?.stamp === stampAt(stamps, at) ? stored : undefined;
    summaries.push(file?.summary);
    if (file === undefined || !shapes.has(file.shape)) anchors.push(at);
    if (file === undefined) changed.push(at);
    else shapes.add(file.shape);
    if (pace.isDue) await pace.rest();
  }
  const deciding = anchors.map((at) => paths[at] as string);
  const column = await withRunner((runner) => view.fileColumn(runner, uninterrupted(), definition.column, deciding));
  if (!isDeepStrictEqual(basisOf(definition, view, column), data.basis)) {
    throw new SqlError('55000', 'the column has another source, type or options than when it was indexed');
  }
  return { type: column.type, summaries, changed, anchors };
}
