import { COUNTED_COMMANDS, type Column, type Row } from '../../engines/engine.js';
import { GatewayError } from '../../errors.js';
import { NO_DATA } from '../protocol/backend.js';
import { Backend } from '../protocol/codes.js';
import { isBinary } from '../protocol/frontend.js';
import type { MessageWriter } from '../protocol/writer.js';
import { binaryEncoder } from './binary-values.js';
import { textEncoder } from './text-output.js';
import type { Zone } from './time-zone.js';
import { modifierOf, oidOf, TYPES } from './types.js';

export type RowWriter = (out: MessageWriter, row: Row) => void;

export function checkFormats(formats: readonly number[], columns: readonly Column[]): void {
  if (formats.length <= 1 || formats.length === columns.length) return;
  const message = `bind message has ${formats.length} result formats but query has ${columns.length} columns`;
  throw new GatewayError('protocol-violation', message);
}

export function describeRows(
  out: MessageWriter,
  columns: readonly Column[] | undefined,
  formats: readonly number[],
): void {
  if (columns === undefined) {
    out.bytes(NO_DATA);
    return;
  }
  out.begin(Backend.RowDescription).int16(columns.length);
  for (const [index, { name, type }] of columns.entries()) {
    out.cstring(name).int32(0).int16(0).int32(oidOf(type));
    out.int16(type.array ? -1 : TYPES[type.kind].size).int32(modifierOf(type));
    out.int16(Number(isBinary(formats, index)));
  }
  out.end();
}

export function describeParameters(out: MessageWriter, oids: readonly number[]): void {
  out.begin(Backend.ParameterDescription).int16(oids.length);
  for (const oid of oids) out.int32(oid);
  out.end();
}

export function dataRowWriter(columns: readonly Column[], formats: readonly number[], zone: Zone): RowWriter {
  const encoders = columns.map(({ type }, index) => (isBinary(formats, index) ? binaryEncoder : textEncoder)(type));
  return (out, row) => {
    // All are encoded first, so that a failure leaves no half message.
    const fields = encoders.map((encode, index) => (row[index] === null ? null : encode(row[index] as never, zone)));
    out.begin(Backend.DataRow).int16(fields.length);
    for (const field of fields) {
      if (field === null) out.int32(-1);
      else if (typeof field === 'string') out.field(field);
      else out.int32(field.length).bytes(field);
    }
    out.end();
  };
}

export function commandTag(command: string, rowCount: number): string {
  if (command === 'INSERT') return `INSERT 0 ${rowCount}`;
  return COUNTED_COMMANDS.has(command) ? `${command} ${rowCount}` : command;
}
