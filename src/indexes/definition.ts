import type { Key } from './keys.js';
import { bitmap } from './kinds/bitmap.js';
import { bloom } from './kinds/bloom.js';
import type { Summary } from './kinds/kind.js';
import { minmax } from './kinds/minmax.js';

export const KINDS = { bloom, minmax, bitmap } as const;
export type KindName = keyof typeof KINDS;

export const isKind = (word: string): word is KindName => Object.hasOwn(KINDS, word);

/** What CREATE INDEX said. */
export interface Definition {
  readonly kind: KindName;
  readonly schema: string;
  readonly view: string;
  readonly column: string;
}

/** Summaries hold for any view that reads the same column of the files in the same way. */
export interface Basis {
  readonly kind: KindName;
  /** The call of `read_parquet`, without its files. */
  readonly reader: string;
  /** The files' name for the column. */
  readonly column: string;
  readonly type: string;
}

export interface IndexedFile {
  readonly stamp: string;
  /** Equal for files that give DuckDB the same columns. */
  readonly shape: string;
  /** Undefined: the column has another type here than in the view, so the file is always read. */
  readonly summary: Summary | undefined;
}

export interface IndexData {
  readonly basis: Basis;
  readonly keys: readonly Key[];
  /** By path. */
  readonly files: ReadonlyMap<string, IndexedFile>;
}

/** An index as the store and the cache hold it. */
export interface LoadedIndex extends IndexData {
  readonly bytes: number;
}
