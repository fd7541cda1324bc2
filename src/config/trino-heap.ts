import type { EngineValues } from './engine-values.js';
import { readValue, type Settings } from './settings.js';

const GB = 2 ** 30;
/** Trino's default for a query's memory on a node, and again for the headroom. */
const DEFAULT_SHARE = 0.3;

/** Trino refuses to start with a heap that cannot hold one query and the headroom. */
export function leastHeap(values: EngineValues): number {
  const parts = [values['query.max-memory-per-node'], values['memory.heap-headroom-per-node']];
  const bytes = parts.reduce<number>((sum, part) => sum + (part ?? 0), 0);
  return Math.ceil(bytes / (1 - DEFAULT_SHARE * parts.filter((part) => part === undefined).length));
}

export function heapOf(values: EngineValues, settings: Settings): number {
  return readValue(settings, 'trino.heap-size') ?? Math.max(2, Math.ceil(leastHeap(values) / GB)) * GB;
}
