import { GatewayError } from '../../errors.js';
import type { Key, Test } from '../keys.js';

/** What an index keeps of one file. */
export type Summary = Uint32Array;

export interface KeyBatch {
  readonly keys: readonly Key[];
  /** Of all the file's batches. */
  readonly total: number;
}

export interface Kind {
  /** A query for the values to keep, from the column `v` of `rows`, which has no nulls. */
  select(rows: string): string;
  summarize(batches: AsyncIterable<KeyBatch>, dictionary: Dictionary): Promise<Summary>;
  /** The same summary, for a new dictionary. */
  carry(summary: Summary, keys: readonly Key[], dictionary: Dictionary): Summary;
  /** False only for a file in which no value passes. Undefined: this kind cannot tell. */
  matcher(test: Test, keys: readonly Key[]): Promise<((summary: Summary) => boolean) | undefined>;
}

const MAX_CHARACTERS = 32 * 2 ** 20;

/** Numbers the keys that the summaries of one index refer to. */
export class Dictionary {
  readonly keys: Key[] = [];
  private readonly ids = new Map<Key, number>();
  private characters = 0;

  idOf(key: Key): number {
    let id = this.ids.get(key);
    if (id === undefined) {
      this.characters += key.length;
      if (this.characters > MAX_CHARACTERS) throw tooManyValues(`${MAX_CHARACTERS} bytes of values`);
      id = this.keys.push(key) - 1;
      this.ids.set(key, id);
    }
    return id;
  }
}

export function tooManyValues(limit: string): GatewayError {
  return new GatewayError('limit-exceeded', `this kind of index holds at most ${limit}`, {
    hint: 'Use a bloom index.',
  });
}

export const selectDistinct = (rows: string): string => `SELECT DISTINCT v FROM ${rows}`;
