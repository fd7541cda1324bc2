import type { Config } from './config.js';
import type { Conflict } from './cross-checks.js';
import type { EnginePropertyName, EngineValues } from './engine-values.js';
import { showSize } from './quantities.js';
import { trinoNameOfLine } from './server-lines.js';
import { readValue, type Settings } from './settings.js';
import { leastHeap } from './trino-heap.js';
import { openLooKengNameOf } from './trino-names.js';

export const SNAPSHOT_PROFILE = 'hetu.experimental.snapshot.profile';
const SPILL_PATH = 'experimental.spiller-spill-path';
const [SPLITS, PENDING] = ['node-scheduler.max-splits-per-node', 'node-scheduler.max-pending-splits-per-task'] as const;
const [TRINO_SPLITS, TRINO_PENDING] = [256, 10];

/** The first may not be more than the second. openLooKeng's own examples make them equal. */
const MEMORY_ORDER: readonly (readonly [EnginePropertyName, EnginePropertyName])[] = [
  ['query.max-memory-per-node', 'query.max-total-memory-per-node'],
  ['query.max-memory', 'query.max-total-memory'],
];

/** How openLooKeng's properties, and the lines for Trino, must fit together. */
export function* checkEngineValues(config: Config, settings: Settings): Iterable<Conflict> {
  const values = config.engine;
  yield* checkMemory(values, settings);
  if (values['experimental.spill-enabled'] && !values[SPILL_PATH]?.length) {
    yield { names: ['experimental.spill-enabled', SPILL_PATH], reason: `needs ${SPILL_PATH}` };
  }
  const [splits, pending] = [values[SPLITS] ?? TRINO_SPLITS, values[PENDING] ?? TRINO_PENDING];
  if (pending > splits) {
    yield { names: [PENDING, SPLITS], reason: `${PENDING} (${pending}) may not be more than ${SPLITS} (${splits})` };
  }
  const kinds = [...config.warehouses.values()].map(({ backend }) => backend.kind);
  // A read on these is run again from its start, and nothing is stored.
  const onlyRerun = !kinds.includes('trino') && (kinds.includes('postgres') || kinds.includes('mysql'));
  if (values.snapshot_enabled && !values[SNAPSHOT_PROFILE] && !onlyRerun) {
    yield { names: ['snapshot_enabled', SNAPSHOT_PROFILE], reason: `needs ${SNAPSHOT_PROFILE}` };
  }
  yield* checkTrinoLines(settings);
}

function* checkMemory(values: EngineValues, settings: Settings): Iterable<Conflict> {
  for (const names of MEMORY_ORDER) {
    const [part, total] = names.map((name) => values[name] as number | undefined);
    if (part !== undefined && total !== undefined && part > total) {
      yield { names, reason: `${showSize(part)} may not be more than ${names[1]} (${showSize(total)})` };
    }
  }
  const heap = readValue(settings, 'trino.heap-size');
  if (heap !== undefined && heap < leastHeap(values)) {
    const least = showSize(Math.ceil(leastHeap(values) / 2 ** 20) * 2 ** 20);
    yield {
      names: ['trino.heap-size', 'query.max-memory-per-node', 'memory.heap-headroom-per-node'],
      reason: `must be at least ${least}, to hold query.max-memory-per-node and memory.heap-headroom-per-node; Trino takes 30% of the heap for one that is unset`,
    };
  }
}

function* checkTrinoLines(settings: Settings): Iterable<Conflict> {
  const givers = new Map<string, string>();
  for (const { name, property } of settings.values()) {
    const trinoName = trinoNameOfLine(property);
    if (trinoName === undefined) continue;
    const other = givers.get(trinoName) ?? openLooKengNameOf(trinoName);
    if (other !== undefined && settings.has(other)) {
      yield { names: [name, other], reason: `${other} also sets Trino's ${trinoName}; keep one of them` };
    }
    givers.set(trinoName, name);
  }
}
