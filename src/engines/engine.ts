// What a protocol adapter needs from a database that is not relayed. Every failure is a `SqlError`.

import type { Shortcut } from '../catalog/shortcuts.js';

/**
 * How each kind is held in a `Value`:
 * - boolean: boolean. int16, int32, float32, float64: number. int64: bigint.
 * - decimal: its digits, as a string. text, json, uuid, bits: string. bytes: Uint8Array.
 * - date: days since 1970, or ±Infinity. time: microseconds since midnight, as a bigint.
 * - timestamp, timestamptz: microseconds since 1970, as a bigint, or ±Infinity.
 * - timetz: `ZonedTime`. interval: `Interval`.
 */
export type ScalarKind =
  | 'boolean'
  | 'int16'
  | 'int32'
  | 'int64'
  | 'float32'
  | 'float64'
  | 'decimal'
  | 'text'
  | 'json'
  | 'uuid'
  | 'bits'
  | 'bytes'
  | 'date'
  | 'time'
  | 'timetz'
  | 'timestamp'
  | 'timestamptz'
  | 'interval';

export interface ValueType {
  readonly kind: ScalarKind;
  /** The value is a flat array of that kind. */
  readonly array?: boolean;
  /** Of a decimal, where they are fixed. */
  readonly precision?: number;
  readonly scale?: number;
}

export interface Interval {
  readonly months: number;
  readonly days: number;
  readonly micros: bigint;
}

export interface ZonedTime {
  readonly micros: bigint;
  /** Seconds east of UTC. */
  readonly offset: number;
}

export type Value = null | boolean | number | bigint | string | Uint8Array | Interval | ZonedTime | readonly Value[];
export type Row = readonly Value[];

/** A parameter's value: its SQL literal text, which the engine reads as the parameter's type. Only bytes are raw. */
export type Argument = null | string | Uint8Array | readonly Argument[];

export interface Column {
  readonly name: string;
  readonly type: ValueType;
}

export interface Notice {
  readonly severity: 'NOTICE' | 'WARNING';
  readonly sqlState: string;
  readonly message: string;
}

export interface Execution {
  /** Aborted with the `SqlError` to fail with. It also covers the reading of the result. */
  readonly signal: AbortSignal;
  /**
   * By `performance.now()`. The client had asked for this execution by then, and has run nothing since, so what was
   * learnt later is fresh enough for it. Absent: just now.
   */
  readonly askedAt?: number | undefined;
  notice(notice: Notice): void;
  /** Notes work that the statement was spared. In a text EXPLAIN it becomes a row. */
  shortcut?(shortcut: Shortcut): void;
  /** The rows of a statement whose `copy.direction` is `in`. */
  readonly input?: AsyncIterable<readonly (readonly Argument[])[]>;
}

/** Whole DataRow messages of PostgreSQL's protocol, in text format. */
export interface EncodedRows {
  readonly bytes: Buffer;
  readonly count: number;
}

export type FormatValue = (column: number, value: Value) => string;

export interface Result {
  /** These two replace the statement's own, if it has `describe`. */
  readonly columns?: readonly Column[] | undefined;
  readonly command?: string | undefined;
  /** Rows written, for a statement without columns that counts them. */
  readonly rowCount?: number | undefined;
  /** The next rows, or undefined after the last. The engine works no further ahead than it is read. */
  next(): Promise<readonly Row[] | undefined>;
  /** A faster `next` for results in text. `format` writes the values that the engine does not have as text. */
  nextEncoded?(limit: number, format: FormatValue): Promise<EncodedRows | undefined>;
  /** Frees the result, read to its end or not. */
  close(): void;
}

/** Rows that travel as a delimited byte stream. */
export interface Copy {
  readonly direction: 'in' | 'out';
  readonly columns: readonly Column[];
  /** Lower-case names as written in the statement; `format` is among them unless it is text. */
  readonly options: ReadonlyMap<string, string>;
}

/** Those whose tag carries a number of rows. */
export const COUNTED_COMMANDS: ReadonlySet<string> = new Set(['SELECT', 'INSERT', 'UPDATE', 'DELETE', 'MERGE', 'COPY']);

export interface Prepared {
  /** In upper case, without a count: `SELECT`, `INSERT`, `CREATE TABLE`, `CALL`. */
  readonly command: string;
  readonly parameters: readonly ValueType[];
  /** Undefined: it returns no rows. */
  readonly columns: readonly Column[] | undefined;
  /** For an engine that must ask a server. It leaves `columns` undefined, and each result brings its own. */
  describe?(signal: AbortSignal): Promise<readonly Column[] | undefined>;
  readonly copy?: Copy;
  /** A query that may have a write in its WITH. */
  readonly mayWrite?: boolean | undefined;
  /** It drops the client's prepared statement of that name, or all of them, including those that the adapter holds. */
  readonly deallocates?: { readonly name: string | undefined };
  /** Outside `begin` it commits by itself, before its result ends. Several results may be open at once. */
  execute(values: readonly Argument[], execution: Execution): Promise<Result>;
  close(): void;
}

/** The adapter keeps the transaction's state, so it runs these itself and never prepares them. */
export interface TransactionControl {
  readonly action: 'begin' | 'commit' | 'rollback';
  readonly command: string;
  readonly readOnly?: boolean | undefined;
  /** In lower case, from an engine that has more than one level. */
  readonly isolation?: string | undefined;
}

export interface BeginOptions extends Pick<TransactionControl, 'readOnly' | 'isolation'> {
  readonly implicit: boolean;
}

export interface Statement {
  readonly text: string;
  /** The characters before it in the text that was split, which an error's position must count. */
  readonly offset?: number;
  readonly control?: TransactionControl | undefined;
}

/** One client's state. The adapter makes one call at a time, on it and on what it returns. */
export interface EngineSession {
  /** The settings that clients are told of, under PostgreSQL's names. `TimeZone` decides how instants are written. */
  settings(): ReadonlyMap<string, string>;
  /** How long a statement may run. Absent or zero: no limit. */
  readonly statementTimeoutMs?: number;
  /** Equal for sessions of one user that would get the same answers. Without one, a session shares no result. */
  readonly stateKey?: string | undefined;
  /** Leaves out empty statements. */
  split(text: string): Promise<readonly Statement[]>;
  /**
   * `types` are those that the client declared; the engine infers the others.
   * `runsNext`: an execution has been asked for already, so the engine may get ready for it meanwhile.
   */
  prepare(
    text: string,
    types: readonly (ValueType | undefined)[],
    signal: AbortSignal,
    runsNext?: boolean,
  ): Promise<Prepared>;
  /**
   * `implicit`: the client did not ask for it, but sent statements that succeed or fail together.
   * A BEGIN among those calls this again, inside the transaction.
   */
  begin(options: BeginOptions): Promise<void>;
  /** Resolves once the work is durable. The transaction is over even when it rejects. */
  commit(): Promise<void>;
  rollback(): Promise<void>;
  /** For an engine whose work outlasts a result's `close`. It settles when that work has stopped. */
  settle?(): Promise<void>;
  /** Rolls back and frees everything. */
  close(): Promise<void>;
}

/** A result that is at hand already. */
export function resultOf(rows: readonly Row[] = [], rowCount?: number): Result {
  const batches = rows.length > 0 ? [rows] : [];
  return { rowCount, next: async () => batches.pop(), close: (): void => {} };
}
