import { createHash } from 'node:crypto';
import {
  type Basis,
  type Definition,
  type IndexData,
  type IndexedFile,
  isKind,
  type LoadedIndex,
} from '../definition.js';
import type { Key } from '../keys.js';
import { Pace } from '../pace.js';

// index.bin: the magic, the format and the header's length (32 bits each, little-endian), a JSON header that is padded
// to a multiple of four bytes, the summaries in the header's order, and the SHA-256 of all that.

const FORMAT = 1;
const MAGIC = 'SLUICEIX';
const PREFIX_BYTES = 16;
const CHECKSUM_BYTES = 32;
const HASHED_AT_ONCE = 2 ** 20;

/** A stored file that cannot be trusted. */
export class Damage extends Error {}

interface Header {
  readonly basis: Basis;
  readonly keys: readonly Key[];
  /** `words` is the length of the summary, or null without one. */
  readonly files: readonly (readonly [path: string, stamp: string, shape: string, words: number | null])[];
}

export async function encodeIndex({ basis, keys, files }: IndexData): Promise<Uint8Array[]> {
  const rows = [...files].map(([path, file]) => [path, file.stamp, file.shape, file.summary?.length ?? null] as const);
  const json = Buffer.from(JSON.stringify({ basis, keys, files: rows } satisfies Header));
  const padding = Buffer.alloc(-json.length & 3, ' ');
  const prefix = Buffer.alloc(PREFIX_BYTES, MAGIC);
  prefix.writeUInt32LE(FORMAT, 8);
  prefix.writeUInt32LE(json.length + padding.length, 12);
  const parts: Uint8Array[] = [prefix, json, padding];
  for (const { summary } of files.values()) {
    if (summary?.length) parts.push(new Uint8Array(summary.buffer, summary.byteOffset, summary.byteLength));
  }
  return [...parts, await checksum(parts)];
}

export async function decodeIndex(bytes: Buffer): Promise<LoadedIndex> {
  if (bytes.length < PREFIX_BYTES + CHECKSUM_BYTES || bytes.toString('latin1', 0, MAGIC.length) !== MAGIC) {
    throw new Damage('is not an index');
  }
  checkFormat(bytes.readUInt32LE(8));
  const expected = await checksum([bytes.subarray(0, -CHECKSUM_BYTES)]);
  if (!expected.equals(bytes.subarray(-CHECKSUM_BYTES))) throw new Damage('does not match its checksum');
  let at = PREFIX_BYTES + bytes.readUInt32LE(12);
  const header: Header = JSON.parse(bytes.toString('utf8', PREFIX_BYTES, at));
  const files = new Map<string, IndexedFile>();
  for (const [path, stamp, shape, words] of header.files) {
    const summary = words === null ? undefined : new Uint32Array(bytes.buffer, bytes.byteOffset + at, words);
    files.set(path, { stamp, shape, summary });
    at += summary?.byteLength ?? 0;
  }
  return { basis: header.basis, keys: header.keys, files, bytes: bytes.length };
}

export function encodeDefinition(definition: Definition): string {
  return `${JSON.stringify({ format: FORMAT, sha256: digestOf(definition), definition })}\n`;
}

export function decodeDefinition(text: string): Definition {
  let stored: { format?: unknown; sha256?: unknown; definition?: Definition } | null;
  try {
    stored = JSON.parse(text.replace(/^\ufeff/, ''));
  } catch {
    throw new Damage('is not JSON');
  }
  checkFormat(stored?.format);
  const definition = stored?.definition;
  if (!definition || stored?.sha256 !== digestOf(definition) || !isKind(definition.kind)) {
    throw new Damage('does not match its checksum');
  }
  return definition;
}

function checkFormat(format: unknown): void {
  if (format !== FORMAT) throw new Damage(`has format ${format}, and this release reads ${FORMAT}`);
}

function digestOf(definition: Definition): string {
  return createHash('sha256').update(JSON.stringify(definition)).digest('hex');
}

async function checksum(parts: readonly Uint8Array[]): Promise<Buffer> {
  const hash = createHash('sha256');
  const pace = new Pace();
  for (const part of parts) {
    for (let at = 0; at < part.length; at += HASHED_AT_ONCE) {
      hash.update(part.subarray(at, at + HASHED_AT_ONCE));
      if (pace.isDue) await pace.rest();
    }
  }
  return hash.digest();
}
