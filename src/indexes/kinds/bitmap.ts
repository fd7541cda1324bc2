import { TypedFastBitSet } from 'typedfastbitset';
import { type Key, passes } from '../keys.js';
import { type Dictionary, type Kind, type Summary, selectDistinct, tooManyValues } from './kind.js';

const MAX_VALUES = 100_000;

function add(present: TypedFastBitSet, key: Key, dictionary: Dictionary): void {
  const id = dictionary.idOf(key);
  if (id >= MAX_VALUES) throw tooManyValues(`${MAX_VALUES} distinct values`);
  present.add(id);
}

function wordsOf(present: TypedFastBitSet): Summary {
  present.trim();
  return present.words;
}

/** A summary has a bit for each value of the dictionary, so it is exact for equality and for ranges. */
export const bitmap: Kind = {
  select: selectDistinct,

  async summarize(batches, dictionary): Promise<Summary> {
    const present = new TypedFastBitSet();
    for await (const { keys } of batches) for (const key of keys) add(present, key, dictionary);
    return wordsOf(present);
  },

  carry(summary, keys, dictionary): Summary {
    const present = new TypedFastBitSet();
    for (const id of TypedFastBitSet.fromWords(summary).array()) add(present, keys[id] as Key, dictionary);
    return wordsOf(present);
  },

  async matcher(test, keys): Promise<(summary: Summary) => boolean> {
    const wanted = new TypedFastBitSet();
    const isWanted = passes(test);
    keys.forEach((key, id) => {
      if (isWanted(key)) wanted.add(id);
    });
    return (words): boolean => wanted.intersects(TypedFastBitSet.fromWords(words));
  },
};
