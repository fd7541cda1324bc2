import { FULL_PACKET, HEADER_BYTES } from './codes.js';

// The fields of a payload, to be joined with Buffer.concat.

export function int(size: number, value: number): Buffer {
  const field = Buffer.allocUnsafe(size);
  field.writeUIntLE(value, 0, size);
  return field;
}

/** A length-encoded integer. */
export function count(value: number | bigint): Buffer {
  if (value < 0xfb) return Buffer.of(Number(value));
  if (value <= 0xffff) return Buffer.concat([Buffer.of(0xfc), int(2, Number(value))]);
  if (value <= 0xffffff) return Buffer.concat([Buffer.of(0xfd), int(3, Number(value))]);
  const field = Buffer.alloc(9, 0xfe);
  field.writeBigUInt64LE(BigInt(value), 1);
  return field;
}

/** A length-encoded string. */
export function counted(value: Buffer | string): Buffer {
  const bytes = typeof value === 'string' ? Buffer.from(value) : value;
  return Buffer.concat([count(bytes.length), bytes]);
}

export function terminated(value: Buffer | string): Buffer {
  return Buffer.concat([Buffer.from(value), Buffer.of(0)]);
}

export function packetCount(payloadLength: number): number {
  return Math.floor(payloadLength / FULL_PACKET) + 1;
}

/** A payload as the packets that carry it, numbered from `sequence`. */
export function packets(payload: Buffer, sequence: number): Buffer {
  const total = packetCount(payload.length);
  const framed = Buffer.allocUnsafe(payload.length + total * HEADER_BYTES);
  for (let index = 0, at = 0; index < total; index++) {
    const from = index * FULL_PACKET;
    const length = Math.min(FULL_PACKET, payload.length - from);
    framed.writeUIntLE(length, at, 3);
    framed[at + 3] = sequence + index;
    at += HEADER_BYTES + payload.copy(framed, at + HEADER_BYTES, from, from + length);
  }
  return framed;
}
