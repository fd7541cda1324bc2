import { GatewayError } from '../../errors.js';
import { Frontend, Target } from './codes.js';
import { MessageReader } from './reader.js';
import { MessageWriter } from './writer.js';

// Names are bytes in the client's encoding, so they are held as one character per byte.
// Decoded buffers are views into the message.

export interface Parse {
  readonly name: string;
  readonly sql: Buffer;
  readonly parameterTypes: readonly number[];
}

export function decodeParse(message: Buffer): Parse {
  const reader = new MessageReader(message);
  const name = reader.cstring('latin1');
  const sql = reader.cstringBytes();
  const parameterTypes = reader.list(() => reader.uint32());
  reader.finish();
  return { name, sql, parameterTypes };
}

export function writeParse(writer: MessageWriter, name: string, sql: Buffer, types: readonly number[]): void {
  writer.begin(Frontend.Parse).cstring(name, 'latin1').bytes(sql).byte(0).int16(types.length);
  for (const type of types) writer.int32(type);
  writer.end();
}

export interface BindHead {
  readonly portal: string;
  readonly statement: string;
  /** Where the formats and values begin in the message. */
  readonly tailAt: number;
}

export function decodeBindHead(message: Buffer): BindHead {
  const reader = new MessageReader(message);
  return { portal: reader.cstring('latin1'), statement: reader.cstring('latin1'), tailAt: reader.offset };
}

export interface Bind extends BindHead {
  readonly parameterFormats: readonly number[];
  readonly values: readonly (Buffer | null)[];
  readonly resultFormats: readonly number[];
}

export function decodeBind(message: Buffer): Bind {
  const head = decodeBindHead(message);
  const reader = new MessageReader(message, head.tailAt);
  const parameterFormats = reader.list(() => reader.uint16());
  const values = reader.list(() => reader.value());
  const resultFormats = reader.list(() => reader.uint16());
  reader.finish();
  return { ...head, parameterFormats, values, resultFormats };
}

/** A list of one format applies to every value, and an empty list means text. */
export function isBinary(formats: readonly number[], index: number): boolean {
  return formats[formats.length === 1 ? 0 : index] === 1;
}

/** A Bind of any values, in any formats. */
export function writeFullBind(
  writer: MessageWriter,
  portal: string,
  statement: string,
  { parameterFormats, values, resultFormats }: Pick<Bind, 'parameterFormats' | 'values' | 'resultFormats'>,
): void {
  writer.begin(Frontend.Bind).cstring(portal, 'latin1').cstring(statement, 'latin1').int16(parameterFormats.length);
  for (const format of parameterFormats) writer.int16(format);
  writer.int16(values.length);
  for (const value of values) {
    if (value) writer.int32(value.length).bytes(value);
    else writer.int32(-1);
  }
  writer.int16(resultFormats.length);
  for (const format of resultFormats) writer.int16(format);
  writer.end();
}

/** Binds text values, and asks for text results. */
export function writeBind(writer: MessageWriter, portal: string, statement: string, values: readonly Buffer[]): void {
  writer.begin(Frontend.Bind).cstring(portal, 'latin1').cstring(statement, 'latin1').int16(0).int16(values.length);
  for (const value of values) writer.int32(value.length).bytes(value);
  writer.int16(0).end();
}

/** The body of a Describe or a Close. */
export interface Reference {
  readonly target: number;
  readonly name: string;
}

export function decodeReference(message: Buffer): Reference {
  const reader = new MessageReader(message);
  const target = reader.byte();
  const name = reader.cstring('latin1');
  reader.finish();
  if (target !== Target.Statement && target !== Target.Portal) {
    const kind = message[0] === Frontend.Describe ? 'DESCRIBE' : 'CLOSE';
    throw new GatewayError('protocol-violation', `invalid ${kind} message subtype ${target}`);
  }
  return { target, name };
}

export function writeReference(writer: MessageWriter, type: number, target: number, name: string): void {
  writer.begin(type).byte(target).cstring(name, 'latin1').end();
}

export interface Execute {
  readonly portal: string;
  /** Zero or less: all rows. */
  readonly maxRows: number;
}

export function decodeExecute(message: Buffer): Execute {
  const reader = new MessageReader(message);
  const portal = reader.cstring('latin1');
  const maxRows = reader.int32();
  reader.finish();
  return { portal, maxRows };
}

export function writeExecute(writer: MessageWriter, portal: string): void {
  writer.begin(Frontend.Execute).cstring(portal, 'latin1').int32(0).end();
}

export function decodeQuery(message: Buffer): Buffer {
  const reader = new MessageReader(message);
  const sql = reader.cstringBytes();
  reader.finish();
  return sql;
}

export function writeQuery(writer: MessageWriter, sql: Buffer): void {
  writer.begin(Frontend.Query).bytes(sql).byte(0).end();
}

const constants: MessageWriter = new MessageWriter();
export const SYNC: Buffer = constants.begin(Frontend.Sync).end().take();
export const FLUSH: Buffer = constants.begin(Frontend.Flush).end().take();
export const TERMINATE: Buffer = constants.begin(Frontend.Terminate).end().take();
/** Of the unnamed portal, as is the next. */
export const DESCRIBE_PORTAL: Buffer = constants.begin(Frontend.Describe).byte(Target.Portal).byte(0).end().take();
export const EXECUTE: Buffer = constants.begin(Frontend.Execute).byte(0).int32(0).end().take();
