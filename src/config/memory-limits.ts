import { totalmem } from 'node:os';
import type { MemoryAmount, MemoryBudget } from '../admission/memory-pool.js';
import type { Config } from './config.js';
import type { EngineValues } from './engine-values.js';
import { forWarehouse } from './property.js';
import { showSize } from './quantities.js';

/** As in openLooKeng and Trino. */
const DEFAULT_HEADROOM = 0.3;
const MB = 2 ** 20;

/** What one statement may use. It reserves the engine's part. */
export interface MemoryLimits {
  readonly engine: MemoryAmount | undefined;
  /** For the engine's part and the gateway's buffers together. */
  readonly total: MemoryAmount | undefined;
  /** What the total leaves for the gateway's buffers. */
  readonly buffers: MemoryAmount | undefined;
}

const EMBEDDED: WeakMap<EngineValues, MemoryLimits | null> = new WeakMap();
const REMOTE: WeakMap<EngineValues, MemoryLimits | null> = new WeakMap();

/** Undefined if no limit is set. Always the same object for the same values. */
export function memoryLimitsOf(values: EngineValues, isEmbedded: boolean): MemoryLimits | undefined {
  const cache = isEmbedded ? EMBEDDED : REMOTE;
  let limits = cache.get(values);
  if (limits === undefined) {
    limits = readLimits(values, isEmbedded);
    cache.set(values, limits);
  }
  return limits ?? undefined;
}

function readLimits(values: EngineValues, isEmbedded: boolean): MemoryLimits | null {
  const [perNode, overall, totalPerNode, total] = (
    ['memory-per-node', 'memory', 'total-memory-per-node', 'total-memory'] as const
  ).map((name) => {
    const bytes = values[`query.max-${name}`];
    return bytes === undefined ? undefined : amountOf(`query.max-${name}`, bytes);
  });
  if (!(perNode ?? overall ?? totalPerNode ?? total)) return null;
  const own = least(perNode, overall);
  return {
    // Trino has no total for one node.
    engine: least(own, total, isEmbedded ? totalPerNode : undefined),
    total: least(totalPerNode, total),
    buffers: least(leftOf(totalPerNode, own), leftOf(total, isEmbedded ? own : overall)),
  };
}

export function amountOf(property: string, bytes: number): MemoryAmount {
  return { bytes, cause: `${property} = ${showSize(bytes)}` };
}

function leftOf(total: MemoryAmount | undefined, taken: MemoryAmount | undefined): MemoryAmount | undefined {
  if (!total || !taken || taken.bytes >= total.bytes) return total;
  return { bytes: total.bytes - taken.bytes, cause: `${total.cause}, less ${taken.cause}` };
}

export function least<Amount extends MemoryAmount>(...amounts: (Amount | undefined)[]): Amount | undefined {
  return amounts.reduce((one, other) => (other && (!one || other.bytes < one.bytes) ? other : one), undefined);
}

/**
 * A Trino query may run on every worker at once, so counting one node's memory is right for any number of them.
 * Embedded databases that name no memory of their own divide the machine's.
 */
export function memoryBudgets({ warehouses, engine }: Config): Map<string, MemoryBudget> {
  const budgets = new Map<string, MemoryBudget>();
  const sharers = [...warehouses.values()].filter((each) => each.backend.kind === 'duckdb' && !each.nodeMemory).length;
  for (const { name, backend, nodeMemory } of warehouses.values()) {
    if (backend.kind === 'postgres' || backend.kind === 'mysql') continue;
    const isEmbedded = backend.kind === 'duckdb';
    const property = forWarehouse('warehouse.NAME.node-memory', name);
    if (!isEmbedded && nodeMemory === undefined) {
      budgets.set(name, { isEmbedded, bytes: Number.POSITIVE_INFINITY, cause: `${property} is not set` });
      continue;
    }
    const node = nodeMemory ?? machineMemory();
    const headroom = engine['memory.heap-headroom-per-node'] ?? wholeMegabytes(node * DEFAULT_HEADROOM);
    const parts = nodeMemory === undefined ? sharers : 1;
    const cause =
      `${nodeMemory === undefined ? "the machine's" : `${property} =`} ${showSize(node)}` +
      `, less memory.heap-headroom-per-node = ${showSize(headroom)}${parts > 1 ? `, for ${parts} warehouses` : ''}`;
    budgets.set(name, { isEmbedded, bytes: Math.floor((node - headroom) / parts), cause });
  }
  return budgets;
}

/** What an embedded database may use in all. Undefined while the file says nothing of memory. */
export function ceilingOf(config: Config, warehouse: string): MemoryAmount | undefined {
  const { engine, warehouses } = config;
  const stated =
    warehouses.get(warehouse)?.nodeMemory ?? engine['memory.heap-headroom-per-node'] ?? memoryLimitsOf(engine, true);
  return stated === undefined ? undefined : memoryBudgets(config).get(warehouse);
}

/** Within a container's limit. */
function machineMemory(): number {
  return wholeMegabytes(Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY));
}

function wholeMegabytes(bytes: number): number {
  return Math.floor(bytes / MB) * MB;
}
