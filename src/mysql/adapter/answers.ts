import { setImmediate } from 'node:timers/promises';
import type { Column, EngineSession, Notice, Prepared, Row } from '../../engines/engine.js';
import { SqlError } from '../../errors.js';
import { type Charset, charsetNamed } from './charsets.js';
import { columnDefinition } from './columns.js';
import { type BinaryExecution, readArguments } from './parameters.js';
import { joinRow } from './rows.js';
import { binaryField, textField } from './values.js';

// An engine's answers as payloads, without packet headers. `sql` is in the engine's dialect, with `$1` for a parameter.

const LARGE_BATCH = 256;

export interface Description {
  readonly parameters: Buffer[];
  readonly columns: Buffer[];
}

export interface Request {
  readonly charset: string;
  readonly signal: AbortSignal;
  /** With it, the rows are binary. */
  readonly execution?: BinaryExecution | undefined;
}

export interface Answer {
  /** Undefined: the answer is an OK packet. */
  readonly columns: Buffer[] | undefined;
  readonly rows: Buffer[];
  readonly notices: Notice[];
}

/** The client's parameter types are not declared, so that an execution has the columns that its prepare promised. */
async function withPrepared<T>(
  session: EngineSession,
  sql: string,
  signal: AbortSignal,
  use: (prepared: Prepared) => T | Promise<T>,
): Promise<T> {
  const prepared = await session.prepare(sql, [], signal);
  try {
    return await use(prepared);
  } finally {
    prepared.close();
  }
}

/** The column definitions of a reply to COM_STMT_PREPARE. */
export function describe(
  session: EngineSession,
  sql: string,
  charset: string,
  signal: AbortSignal,
): Promise<Description> {
  const define = (column: Column): Buffer => columnDefinition(column, charsetNamed(charset));
  return withPrepared(session, sql, signal, ({ parameters, columns = [] }) => ({
    parameters: parameters.map((type) => define({ name: '?', type })),
    columns: columns.map(define),
  }));
}

export function answer(session: EngineSession, sql: string, request: Request): Promise<Answer> {
  const { signal, execution } = request;
  const charset = charsetNamed(request.charset);
  return withPrepared(session, sql, signal, async (prepared) => {
    const { parameters, columns } = prepared;
    const values = execution ? readArguments(execution, parameters, charset) : [];
    if (values.length < parameters.length) throw new SqlError('42601', 'only a prepared statement can have parameters');
    const rows: Buffer[] = [];
    const notices: Notice[] = [];
    const result = await prepared.execute(values, { signal, notice: (notice) => void notices.push(notice) });
    try {
      for (let batch = await result.next(); batch && columns; batch = await result.next()) {
        for (const row of batch) rows.push(encodeRow(row, columns, charset, execution !== undefined));
        // A large result is at hand in full, and would otherwise hold up every other client while it is written.
        if (batch.length >= LARGE_BATCH) await setImmediate();
        signal.throwIfAborted();
      }
    } finally {
      result.close();
    }
    return { columns: columns?.map((column) => columnDefinition(column, charset)), rows, notices };
  });
}

function encodeRow(row: Row, columns: readonly Column[], charset: Charset, binary: boolean): Buffer {
  const write = binary ? binaryField : textField;
  return joinRow(
    columns.map(({ type }, index) => write(row[index] ?? null, type, charset)),
    binary,
  );
}
