import { FIXED_SIZES, type FieldType } from '../protocol/columns.js';
import { PayloadReader } from '../protocol/reader.js';

/** A row's values as they travel, each with its length if it has one. Null is NULL. */
export type Fields = readonly (Buffer | null)[];

const TEXT_NULL = Buffer.of(0xfb);
/** A binary row starts with a zero byte and two unused bits. */
const FIRST_NULL_BIT = 10;

const headBytes = (columns: number): number => Math.ceil((FIRST_NULL_BIT + columns) / 8);

export function hasBit(bitmap: Buffer, bit: number): boolean {
  return ((bitmap[bit >> 3] ?? 0) & (1 << (bit & 7))) !== 0;
}

export function joinRow(fields: Fields, binary: boolean): Buffer {
  if (!binary) return Buffer.concat(fields.map((field) => field ?? TEXT_NULL));
  const head = Buffer.alloc(headBytes(fields.length));
  fields.forEach((field, index) => {
    const bit = FIRST_NULL_BIT + index;
    if (field === null) head[bit >> 3] = head.readUInt8(bit >> 3) | (1 << (bit & 7));
  });
  return Buffer.concat([head, ...fields.filter((field) => field !== null)]);
}

export function splitRow(row: Buffer, types: readonly FieldType[], binary: boolean): Fields {
  const reader = new PayloadReader(row, binary ? headBytes(types.length) : 0);
  return types.map((type, index) => {
    if (binary && hasBit(row, FIRST_NULL_BIT + index)) return null;
    const start = reader.offset;
    const size = binary ? FIXED_SIZES.get(type) : undefined;
    const value = size === undefined ? reader.nullable() : reader.bytes(size);
    return value && row.subarray(start, reader.offset);
  });
}
