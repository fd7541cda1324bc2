import { dirname, join, resolve } from 'node:path';
import { loadConfig } from '../config/load.js';
import { clusterFiles } from '../engines/trino/cluster/cluster-files.js';
import { type Layout, layOut } from '../engines/trino/cluster/layout.js';
import { type Written, writeFolders } from '../engines/trino/cluster/write-folders.js';
import { inShell, printLines } from './terminal.js';

export interface TrinoConfigOptions {
  readonly config?: string;
  readonly workers: string;
  readonly force?: boolean;
}

const MOST_WORKERS = 1000;

/** Writes an etc folder for each node of a Trino cluster, and says how to start them. */
export function trinoConfig(dir: string, { config: file, workers, force = false }: TrinoConfigOptions): void {
  if (!/^\d+$/.test(workers) || Number(workers) > MOST_WORKERS) {
    throw new Error(`--workers must be a whole number, 0 to ${MOST_WORKERS}`);
  }
  const loaded = loadConfig({ ...(file !== undefined && { file }), overrides: [] });
  const layout = layOut(resolve(dir), Number(workers), loaded);
  const { files, notes } = clusterFiles(layout, loaded, file && dirname(resolve(file)));
  const written = writeFolders(layout.dir, files, force);
  printLines([...notes, ...report(written, layout), ...nextSteps(layout)]);
}

function* report({ changed, removed, kept, setAside }: Written, { dir }: Layout): Iterable<string> {
  for (const path of kept) yield `Kept your edits in ${join(dir, path)}.`;
  for (const file of setAside) yield `Your edited file is now ${file}.`;
  if (removed.length > 0) yield `Removed ${removed.length} files that are no longer needed.`;
  if (changed.length + removed.length === 0) yield `${dir} is up to date.`;
  else yield `Wrote ${changed.length} files in ${dir}. Nodes that are running must restart to read them.`;
}

function* nextSteps({ dir, nodes, coordinatorHost }: Layout): Iterable<string> {
  yield "Start the nodes with Trino's bin/launcher:";
  for (const { name } of nodes) yield `  launcher start --etc-dir ${inShell(join(dir, name, 'etc'))}`;
  yield `The warehouse's URL is trino://USER@${coordinatorHost}:${nodes[0].port}/CATALOG/SCHEMA`;
}
