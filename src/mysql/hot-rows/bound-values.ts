import { hasBit } from '../adapter/rows.js';
import { Command, EXECUTE_HEAD_BYTES } from '../protocol/codes.js';
import { FIXED_SIZES, FieldType } from '../protocol/columns.js';
import { counted, int } from '../protocol/fields.js';
import { PayloadReader } from '../protocol/reader.js';
import type { Execution } from '../session/request.js';

export const UNSIGNED = 0x8000;

/** One parameter of a COM_STMT_EXECUTE. */
export interface BoundValue {
  /** A field type, and perhaps `UNSIGNED`. */
  readonly type: number;
  /** Without its length. */
  readonly bytes: Buffer | null;
}

/** Undefined if the command is malformed, which is for the server to say. */
export function boundValuesOf({ payload, statement: { parameterCount } }: Execution): BoundValue[] | undefined {
  if (parameterCount === 0) return [];
  const typesAt = EXECUTE_HEAD_BYTES + ((parameterCount + 7) >> 3) + 1;
  const reader = new PayloadReader(payload, typesAt + 2 * parameterCount);
  const values: BoundValue[] = [];
  try {
    for (let index = 0; index < parameterCount; index++) {
      const type = payload.readUInt16LE(typesAt + 2 * index);
      const size = FIXED_SIZES.get(type & 0xff);
      const isNull = hasBit(payload, 8 * EXECUTE_HEAD_BYTES + index);
      values.push({ type, bytes: isNull ? null : size === undefined ? reader.counted() : reader.bytes(size) });
    }
  } catch {
    return undefined;
  }
  return reader.remaining === 0 ? values : undefined;
}

export function boundInteger(text: string, isUnsigned: boolean): BoundValue {
  const bytes = Buffer.allocUnsafe(8);
  bytes.writeBigInt64LE(BigInt(text));
  return { type: FieldType.LongLong | (isUnsigned ? UNSIGNED : 0), bytes };
}

export function boundDecimal(text: string): BoundValue {
  return { type: FieldType.NewDecimal, bytes: Buffer.from(text) };
}

export function executePayload(id: number, values: readonly BoundValue[]): Buffer {
  const nulls = Buffer.alloc((values.length + 7) >> 3);
  const fields: Buffer[] = [];
  for (const [index, { type, bytes }] of values.entries()) {
    if (bytes) fields.push(FIXED_SIZES.has(type & 0xff) ? bytes : counted(bytes));
    else nulls[index >> 3] = nulls.readUInt8(index >> 3) | (1 << (index & 7));
  }
  const head = [Buffer.of(Command.StmtExecute), int(4, id), Buffer.of(0), int(4, 1)];
  return Buffer.concat([...head, nulls, Buffer.of(1), ...values.map(({ type }) => int(2, type)), ...fields]);
}
