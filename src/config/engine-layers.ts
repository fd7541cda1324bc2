import type { EngineValues } from './engine-values.js';
import { CAPS } from './session-properties.js';

type Merge = (under: EngineValues, over: EngineValues) => EngineValues;

/** The same two objects give the same result, for as long as both live. */
function remembering(merge: Merge): Merge {
  const results = new WeakMap<EngineValues, WeakMap<EngineValues, EngineValues>>();
  return (under, over): EngineValues => {
    let ofOver = results.get(over);
    if (!ofOver) {
      ofOver = new WeakMap();
      results.set(over, ofOver);
    }
    let merged = ofOver.get(under);
    if (!merged) {
      merged = merge(under, over);
      ofOver.set(under, merged);
    }
    return merged;
  };
}

/** A queue's values over the file's. An admin has set both. */
export const overridden: Merge = remembering((under, over) => ({ ...under, ...over }));

/** `over` has its way, except that each cap is the lower of the two. */
export const narrowed: Merge = remembering((under, over) => {
  const both = CAPS.filter((name) => name in under && name in over);
  const caps = both.map((name) => [name, Math.min(under[name] as number, over[name] as number)]);
  return { ...under, ...over, ...Object.fromEntries(caps) };
});

export const INDEX_FILTER = 'hetu.heuristicindex.filter.enabled';

/** Indexes are loaded only if the file says so, so nothing else can switch them on. */
export const withinFile: Merge = remembering((file, values) =>
  values[INDEX_FILTER] && !file[INDEX_FILTER] ? { ...values, [INDEX_FILTER]: false } : values,
);
