import type { Key } from '../keys.js';
import type { Kind, Summary } from './kind.js';

const MAX_KEY_LENGTH = 100;
/** Sorts after every character of a key. */
const BEYOND = '\u0100';

/** A summary is the ids of two bounds, or empty for a file without values. */
export const minmax: Kind = {
  // DuckDB may answer min() and max() from the file's statistics, which leave NaN out.
  select: (rows): string => `SELECT unnest([arg_min(v, v), arg_max(v, v)]) AS v FROM ${rows}`,

  async summarize(batches, dictionary): Promise<Summary> {
    const found: Key[] = [];
    for await (const { keys } of batches) found.push(...keys);
    const [least, greatest] = found.sort();
    if (least === undefined || greatest === undefined) return new Uint32Array(0);
    const upper = greatest.length > MAX_KEY_LENGTH ? greatest.slice(0, MAX_KEY_LENGTH) + BEYOND : greatest;
    return Uint32Array.of(dictionary.idOf(least.slice(0, MAX_KEY_LENGTH)), dictionary.idOf(upper));
  },

  carry: (summary, keys, dictionary): Summary => summary.map((id) => dictionary.idOf(keys[id] as Key)),

  async matcher(test, keys): Promise<(summary: Summary) => boolean> {
    return (ids): boolean => {
      if (ids.length === 0) return false;
      const [least, greatest] = [keys[ids[0] as number] as Key, keys[ids[1] as number] as Key];
      if ('points' in test) return test.points.some((point) => least <= point && point <= greatest);
      return greatest >= test.from && (test.to === undefined || least < test.to);
    };
  },
};
