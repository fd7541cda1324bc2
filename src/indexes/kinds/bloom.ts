import xxhash from 'xxhash-wasm';
import { GatewayError } from '../../errors.js';
import type { Key } from '../keys.js';
import { type Kind, type Summary, selectDistinct } from './kind.js';

/** About one false match in 15,000 files. Both numbers, and the hash, are part of the index format. */
const BITS_PER_KEY = 20;
const PROBES = 14;
/** A tiny filter would match falsely far more often. */
const MIN_WORDS = 16;
const MAX_KEYS = 100_000_000;

type Hash = readonly [start: number, step: number];

let loading: ReturnType<typeof xxhash> | undefined;

async function hasher(): Promise<(key: Key) => Hash> {
  loading ??= xxhash();
  const { h32 } = await loading;
  return (key): Hash => [h32(key, 1), h32(key, 2)];
}

/** Enhanced double hashing, after Dillinger and Manolios. */
function bitOf([start, step]: Hash, probe: number, words: Summary): number {
  return ((start + probe * step + (probe * probe * probe - probe) / 6) >>> 0) % (32 * words.length);
}

function mayHold(words: Summary, hash: Hash): boolean {
  for (let probe = 0; probe < PROBES; probe++) {
    const bit = bitOf(hash, probe, words);
    if (((words[bit >>> 5] as number) & (1 << (bit & 31))) === 0) return false;
  }
  return true;
}

export const bloom: Kind = {
  select: selectDistinct,

  async summarize(batches): Promise<Summary> {
    const hashOf = await hasher();
    let words = new Uint32Array(0);
    for await (const { keys, total } of batches) {
      if (total > MAX_KEYS) throw new GatewayError('limit-exceeded', `a file may hold ${MAX_KEYS} distinct values`);
      if (words.length === 0) words = new Uint32Array(Math.max(MIN_WORDS, Math.ceil((total * BITS_PER_KEY) / 32)));
      for (const hash of keys.map(hashOf)) {
        for (let probe = 0; probe < PROBES; probe++) {
          const bit = bitOf(hash, probe, words);
          words[bit >>> 5] = (words[bit >>> 5] as number) | (1 << (bit & 31));
        }
      }
    }
    return words;
  },

  // A view of the old index's bytes would keep all of them in memory.
  carry: (summary): Summary => summary.slice(),

  async matcher(test): Promise<((summary: Summary) => boolean) | undefined> {
    if (!('points' in test)) return undefined;
    const hashes = test.points.map(await hasher());
    return (words): boolean => words.length > 0 && hashes.some((hash) => mayHold(words, hash));
  },
};
