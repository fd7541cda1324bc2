import { LRUCache } from 'lru-cache';

const known = new LRUCache<string, ReadonlyMap<string, string>>({
  maxSize: 1024 * 1024,
  sizeCalculation: (_parameters: ReadonlyMap<string, string>, key: string): number => key.length,
});

/** Equal ParameterStatus values become one map, so that after most transactions one comparison shows no change. */
export function sharedCopy(parameters: ReadonlyMap<string, string>): ReadonlyMap<string, string> {
  const key = JSON.stringify([...parameters]);
  const shared = known.get(key) ?? parameters;
  known.set(key, shared);
  return shared;
}
