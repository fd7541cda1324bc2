import { freemem, totalmem } from 'node:os';
import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import { type EngineValues, valueOrDefault } from '../../config/engine-values.js';
import type { LoadedIndex } from '../definition.js';

const PRESSURE_CHECK_MS = 1000;
/** What a file's and a key's objects take beyond their stored bytes. */
const BYTES_PER_FILE = 300;
const BYTES_PER_KEY = 30;

export function isMemoryShort(): boolean {
  // A container's own count of free memory takes its page cache for used.
  const limit = process.constrainedMemory() || Number.POSITIVE_INFINITY;
  return freemem() < 0.05 * totalmem() || process.memoryUsage.rss() > 0.9 * limit;
}

const sizeOf = ({ bytes, files, keys }: LoadedIndex): number =>
  bytes + BYTES_PER_FILE * files.size + BYTES_PER_KEY * keys.length;

/** The indexes in memory. A query that misses runs without, and the index is loaded behind it. */
export class IndexCache<Index extends object> {
  readonly counts = { hits: 0, misses: 0, loads: 0, evictions: 0 };
  private readonly loaded: LRUCache<Index, LoadedIndex>;
  private readonly limit: LimitFunction;
  private readonly delayMs: number;
  private readonly delayed = new Map<Index, NodeJS.Timeout>();
  private readonly loading = new Map<Index, Promise<void>>();
  private readonly oversized = new WeakSet<Index>();
  private readonly pressureCheck: NodeJS.Timeout;

  /** `read` gives undefined for an index that cannot be read, and reports that itself. */
  constructor(
    values: EngineValues,
    private readonly read: (index: Index) => Promise<LoadedIndex | undefined>,
    isShort: () => boolean = isMemoryShort,
  ) {
    this.loaded = new LRUCache({
      maxSize: valueOrDefault(values, 'hetu.heuristicindex.filter.cache.max-memory'),
      sizeCalculation: sizeOf,
      ttl: Math.ceil(valueOrDefault(values, 'hetu.heuristicindex.filter.cache.ttl')),
      dispose: (_data, _index, reason): void => {
        if (reason === 'evict' || reason === 'expire') this.counts.evictions++;
      },
    });
    this.limit = pLimit(valueOrDefault(values, 'hetu.heuristicindex.filter.cache.loading-threads'));
    this.delayMs = valueOrDefault(values, 'hetu.heuristicindex.filter.cache.loading-delay');
    const isSoft = valueOrDefault(values, 'hetu.heuristicindex.filter.cache.soft-reference');
    this.pressureCheck = setInterval(() => {
      this.loaded.purgeStale();
      if (!isSoft || this.loaded.size === 0 || !isShort()) return;
      this.counts.evictions += this.loaded.size;
      this.loaded.clear();
    }, PRESSURE_CHECK_MS).unref();
  }

  get bytes(): number {
    return this.loaded.calculatedSize;
  }

  /** Without a loading delay, the query waits for the load. */
  async get(index: Index): Promise<LoadedIndex | undefined> {
    const data = this.loaded.get(index);
    this.counts[data === undefined ? 'misses' : 'hits']++;
    if (data !== undefined || this.oversized.has(index)) return data;
    if (this.delayMs === 0) await this.load(index);
    else if (!this.delayed.has(index) && !this.loading.has(index)) {
      this.delayed.set(index, setTimeout(() => void this.load(index), this.delayMs).unref());
    }
    return this.loaded.get(index);
  }

  peek(index: Index): LoadedIndex | undefined {
    return this.loaded.peek(index);
  }

  fits(data: LoadedIndex): boolean {
    return sizeOf(data) <= this.loaded.maxSize;
  }

  load(index: Index): Promise<void> {
    this.cancelDelay(index);
    const loading: Promise<void> =
      this.loading.get(index) ??
      this.limit(this.read, index).then((data) => {
        // It may have been rebuilt or dropped meanwhile.
        if (this.loading.get(index) !== loading) return;
        this.loading.delete(index);
        if (data === undefined) return;
        this.counts.loads++;
        this.put(index, data);
      });
    this.loading.set(index, loading);
    return loading;
  }

  put(index: Index, data: LoadedIndex): void {
    this.forget(index);
    if (this.fits(data)) this.loaded.set(index, data);
    else this.oversized.add(index);
  }

  forget(index: Index): void {
    this.cancelDelay(index);
    this.loading.delete(index);
    this.loaded.delete(index);
    this.oversized.delete(index);
  }

  close(): void {
    clearInterval(this.pressureCheck);
    for (const index of this.delayed.keys()) this.cancelDelay(index);
  }

  private cancelDelay(index: Index): void {
    clearTimeout(this.delayed.get(index));
    this.delayed.delete(index);
  }
}
