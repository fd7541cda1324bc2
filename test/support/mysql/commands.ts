import { le, sized, zeroEnded } from './bytes.js';

export interface Command {
  readonly payload: Buffer;
  /** For the transcript, without the ids that differ between two runs. */
  readonly line: string;
  readonly answer: 'none' | 'text' | 'binary' | 'prepared' | 'fetched' | 'fields' | 'string';
  readonly statement?: Statement;
}

export interface Statement {
  readonly id: number;
  readonly sql: string;
}

/** A value in the protocol's binary form. Without `bytes` it was sent as long data. */
export interface Typed {
  readonly type: number;
  readonly unsigned?: boolean;
  readonly bytes?: Buffer;
}

export type Parameter = null | number | string | Typed;

export const LONG_DATA: Typed = { type: 252 };

function command(code: number, line: string, answer: Command['answer'], ...fields: (Buffer | string)[]): Command {
  return { line, answer, payload: Buffer.concat([Buffer.of(code), ...fields.map((field) => Buffer.from(field))]) };
}

function about(
  statement: Statement,
  code: number,
  verb: string,
  answer: Command['answer'],
  ...fields: Buffer[]
): Command {
  return { ...command(code, `${verb} ${statement.sql}`, answer, le(4, statement.id), ...fields), statement };
}

export const QUIT = command(0x01, 'quit', 'none');
export const STATISTICS = command(0x09, 'statistics', 'string');
export const PING = command(0x0e, 'ping', 'text');
export const RESET_CONNECTION = command(0x1f, 'reset connection', 'text');

export const initDb = (name: string): Command => command(0x02, `init db ${name}`, 'text', name);
export const query = (sql: string | Buffer): Command => command(0x03, String(sql), 'text', sql);
export const fieldList = (table: string): Command => command(0x04, `fields of ${table}`, 'fields', zeroEnded(table));
export const processKill = (pid: number): Command => command(0x0c, 'process kill', 'text', le(4, pid));
export const prepare = (sql: string): Command => command(0x16, `prepare ${sql}`, 'prepared', sql);
export const setOption = (option: number): Command => command(0x1b, `set option ${option}`, 'text', le(2, option));
export const close = (statement: Statement): Command => about(statement, 0x19, 'close', 'none');
export const reset = (statement: Statement): Command => about(statement, 0x1a, 'reset', 'text');

export const fetch = (statement: Statement, rows: number): Command =>
  about(statement, 0x1c, `fetch ${rows} of`, 'fetched', le(4, rows));

export const longData = (statement: Statement, index: number, data: Buffer | string): Command =>
  about(statement, 0x18, `long data ${index} for`, 'none', le(2, index), Buffer.from(data));

/** Any bytes as a command. */
export function raw(...fields: (Buffer | number)[]): Command {
  const payload = Buffer.concat(fields.map((field) => (typeof field === 'number' ? Buffer.of(field) : field)));
  return { payload, line: `${payload.length} bytes of command ${payload[0]}`, answer: 'text' };
}

function typed(value: Parameter): Typed {
  if (value === null) return { type: 6 };
  if (typeof value === 'string') return { type: 253, bytes: sized(value) };
  if (typeof value !== 'number') return value;
  if (Number.isInteger(value)) return { type: 8, bytes: le(8, value) };
  return { type: 5, bytes: Buffer.from(Float64Array.of(value).buffer) };
}

export interface ExecuteOptions {
  readonly omitTypes?: boolean;
  readonly cursor?: boolean;
}

export function execute(
  statement: Statement,
  values: readonly Parameter[] = [],
  options: ExecuteOptions = {},
): Command {
  const parameters = values.map(typed);
  const nulls = Array.from({ length: Math.ceil(values.length / 8) }, (_, byte) =>
    values
      .slice(8 * byte, 8 * byte + 8)
      .reduce<number>((bits, value, bit) => bits | (Number(value === null) << bit), 0),
  );
  const types = options.omitTypes
    ? [0]
    : [1, ...parameters.flatMap(({ type, unsigned }) => [type, unsigned ? 0x80 : 0])];
  const bound =
    values.length > 0 ? [Buffer.from([...nulls, ...types]), ...parameters.flatMap(({ bytes }) => bytes ?? [])] : [];
  const shown = values.map((value) => (value !== null && typeof value === 'object' ? `type ${value.type}` : value));
  const verb = `${options.cursor ? 'open' : 'execute'} (${shown.map(String).join(', ')})`;
  return about(statement, 0x17, verb, 'binary', le(1, options.cursor ? 1 : 0), le(4, 1), ...bound);
}
