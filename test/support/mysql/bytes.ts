import { isUtf8 } from 'node:buffer';

// The test client's own reading of the protocol. It shares nothing with src/, so that one mistake cannot be in both.

export const FULL_PACKET = 2 ** 24 - 1;

export const CAN = {
  longPassword: 0x1,
  foundRows: 0x2,
  longFlag: 0x4,
  connectWithDb: 0x8,
  compress: 0x20,
  localFiles: 0x80,
  ignoreSpace: 0x100,
  protocol41: 0x200,
  interactive: 0x400,
  transactions: 0x2000,
  secureConnection: 0x8000,
  multiStatements: 0x10000,
  multiResults: 0x20000,
  psMultiResults: 0x40000,
  pluginAuth: 0x80000,
  connectAttrs: 0x100000,
  sessionTrack: 0x800000,
  deprecateEof: 0x1000000,
} as const;

export const STATUS = {
  transaction: 0x1,
  autocommit: 0x2,
  more: 0x8,
  badIndex: 0x10,
  noIndex: 0x20,
  cursor: 0x40,
  lastRow: 0x80,
  databaseDropped: 0x100,
  noBackslashEscapes: 0x200,
  metadataChanged: 0x400,
  slow: 0x800,
  outParameters: 0x1000,
  readOnly: 0x2000,
  stateChanged: 0x4000,
  ansiQuotes: 0x8000,
} as const;

export type Flag = keyof typeof STATUS;

export function le(size: number, value: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64LE(BigInt(value));
  return bytes.subarray(0, size);
}

export function sized(value: Buffer | string): Buffer {
  const bytes = Buffer.from(value);
  const { length } = bytes;
  const [marker, size] =
    length < 251 ? [length, 0] : length < 2 ** 16 ? [252, 2] : length < 2 ** 24 ? [253, 3] : [254, 8];
  return Buffer.concat([Buffer.of(marker), le(size, length), bytes]);
}

export const zeroEnded = (text: string): Buffer => Buffer.from(`${text}\0`);

/** UTF-8 as text, and any other bytes as `\x` and hex digits. */
export const show = (bytes: Buffer): string => (isUtf8(bytes) ? bytes.toString() : `\\x${bytes.toString('hex')}`);

/** Reads a payload from left to right, and throws at its end. */
export class Cursor {
  constructor(private left: Buffer) {}

  get isDone(): boolean {
    return this.left.length === 0;
  }

  take(size = this.left.length): Buffer {
    if (size < 0 || size > this.left.length) throw new Error('A packet is shorter than its fields');
    const taken = this.left.subarray(0, size);
    this.left = this.left.subarray(size);
    return taken;
  }

  int(size: number): number {
    return this.take(size).readUIntLE(0, size);
  }

  length(): bigint {
    const first = this.int(1);
    if (first === 254) return this.take(8).readBigUInt64LE();
    return BigInt(first < 251 ? first : this.int(first - 250));
  }

  sized(): Buffer {
    return this.take(Number(this.length()));
  }

  nullable(): Buffer | null {
    if (this.left[0] !== 251) return this.sized();
    this.take(1);
    return null;
  }

  zeroEnded(): string {
    return this.take(this.left.indexOf(0) + 1)
      .toString()
      .slice(0, -1);
  }
}
