import type { TableName } from '../../statement/plan.js';

/** What a statement names and does, before the catalog has been asked what the names mean. */
export interface Usage {
  readonly reads: readonly TableName[];
  readonly writes: readonly TableName[];
  /** With their names in lower case, built-in ones included. */
  readonly functions: readonly TableName[];
  readonly procedures: readonly TableName[];
  readonly traits: number;
}

/** The bits of `Usage.traits`. */
export enum Trait {
  /** It assigns a user variable, takes a named lock or uses a sequence's last value. */
  ChangesSession = 1 << 0,
  ReadsUserVariable = 1 << 1,
  ReadsSystemVariable = 1 << 2,
  /** ROW_COUNT(), FOUND_ROWS(), or the count of warnings or errors. */
  ReadsDiagnostics = 1 << 3,
  ReadsInsertId = 1 << 4,
  /** It may change LAST_INSERT_ID() without a word in its OK packet. */
  SetsInsertId = 1 << 5,
  AdvancesSequence = 1 << 6,
  LocksRows = 1 << 7,
  /** SELECT … INTO. */
  Into = 1 << 8,
  UsesFile = 1 << 9,
  CountsFoundRows = 1 << 10,
  /** It has a subquery, a join, a regular expression or a full-text search. */
  MayRunLong = 1 << 11,
  /** The server will most likely refuse it. */
  Unknown = 1 << 12,
  /** It may do anything. */
  Opaque = 1 << 13,
}

export const NO_USAGE: Usage = { reads: [], writes: [], functions: [], procedures: [], traits: 0 };

export function has({ traits }: Usage, wanted: number): boolean {
  return (traits & wanted) !== 0;
}

export function withTraits(usage: Usage, traits: number): Usage {
  return { ...usage, traits: usage.traits | traits };
}
