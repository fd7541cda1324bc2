import { Capability } from '../protocol/codes.js';
import { int, terminated } from '../protocol/fields.js';
import { PayloadReader } from '../protocol/reader.js';

const PROTOCOL_VERSION = 10;
const FIRST_NONCE_BYTES = 8;
/** MariaDB keeps its extended capabilities in the last four. Zeros offer none. */
const RESERVED_BYTES = 10;

/** Every capability that the gateway implements. */
export const IMPLEMENTED: number = Object.values(Capability).reduce<number>(
  (all, each) => (typeof each === 'number' ? all | each : all),
  0,
);

/** A server's first packet. */
export interface Greeting {
  readonly version: string;
  readonly pid: number;
  readonly nonce: Buffer;
  readonly capabilities: number;
  readonly collation: number;
  readonly status: number;
  readonly plugin: string;
}

export function greetingPayload({ version, pid, nonce, capabilities, collation, status, plugin }: Greeting): Buffer {
  return Buffer.concat([
    Buffer.of(PROTOCOL_VERSION),
    terminated(version),
    int(4, pid),
    terminated(nonce.subarray(0, FIRST_NONCE_BYTES)),
    int(2, capabilities & 0xffff),
    int(1, collation),
    int(2, status),
    int(2, capabilities >>> 16),
    int(1, nonce.length + 1),
    Buffer.alloc(RESERVED_BYTES),
    terminated(nonce.subarray(FIRST_NONCE_BYTES)),
    terminated(plugin),
  ]);
}

export function decodeGreeting(payload: Buffer): Greeting {
  const reader = new PayloadReader(payload);
  if (reader.int(1) !== PROTOCOL_VERSION) throw new Error('it does not speak version 10 of the MySQL protocol');
  const version = reader.terminated().toString();
  const pid = reader.int(4);
  const head = reader.bytes(FIRST_NONCE_BYTES);
  reader.skip(1);
  const [low, collation, status, high] = [reader.int(2), reader.int(1), reader.int(2), reader.int(2)];
  reader.skip(1 + RESERVED_BYTES);
  const nonce = Buffer.concat([head, reader.terminated()]);
  const plugin = reader.bytes().toString().replace(/\0.*/s, '');
  return { version, pid, nonce, capabilities: low | (high << 16), collation, status, plugin };
}
