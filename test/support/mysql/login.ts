import { createHash, publicEncrypt } from 'node:crypto';
import type { Login } from '../endpoint.js';
import { CAN, Cursor, le, sized, zeroEnded } from './bytes.js';
import type { PacketSocket } from './socket.js';

export interface Greeting {
  readonly pid: number;
  readonly capabilities: number;
  readonly nonce: Buffer;
  readonly plugin: string;
}

export interface Handshake extends Login {
  readonly capabilities: number;
  readonly collation: number;
  readonly programName: string;
}

export function decodeGreeting(payload: Buffer): Greeting {
  const at = new Cursor(payload);
  if (at.int(1) !== 10) throw new Error(`No greeting: ${payload.toString('latin1', 3)}`);
  at.zeroEnded();
  const [pid, head] = [at.int(4), at.take(9).subarray(0, 8)];
  const [low, , high] = [at.int(2), at.take(3), at.int(2), at.take(11)];
  const nonce = Buffer.concat([head, at.take(13).subarray(0, 12)]);
  return { pid, capabilities: low | (high << 16), nonce, plugin: at.zeroEnded() };
}

const xor = (bytes: Buffer, mask: Buffer): Buffer =>
  Buffer.from(bytes.map((byte, at) => byte ^ mask.readUInt8(at % mask.length)));

function proof(plugin: string, nonce: Buffer, password: string): Buffer {
  const isNative = plugin === 'mysql_native_password';
  const hash = (...parts: Buffer[]) =>
    createHash(isNative ? 'sha1' : 'sha256')
      .update(Buffer.concat(parts))
      .digest();
  const once = hash(Buffer.from(password));
  return xor(once, isNative ? hash(nonce, hash(once)) : hash(hash(once), nonce));
}

function account(
  { nonce, plugin }: Greeting,
  { user, password, database }: Handshake,
  withDatabase: boolean,
): Buffer[] {
  return [zeroEnded(user), sized(proof(plugin, nonce, password)), ...(withDatabase ? [zeroEnded(database)] : [])];
}

function tail({ plugin }: Greeting, { programName }: Handshake): Buffer[] {
  return [zeroEnded(plugin), sized(Buffer.concat([sized('program_name'), sized(programName)]))];
}

export function handshakeResponse(greeting: Greeting, handshake: Handshake): Buffer {
  const withDatabase = handshake.database !== '';
  const capabilities = handshake.capabilities | (withDatabase ? CAN.connectWithDb : 0);
  const head = [le(4, capabilities), le(4, 2 ** 30), le(1, handshake.collation), Buffer.alloc(23)];
  return Buffer.concat([...head, ...account(greeting, handshake, withDatabase), ...tail(greeting, handshake)]);
}

export function changeUserRequest(greeting: Greeting, handshake: Handshake): Buffer {
  const fields = [...account(greeting, handshake, true), le(2, handshake.collation), ...tail(greeting, handshake)];
  return Buffer.concat([Buffer.of(0x11), ...fields]);
}

/** Answers the server's challenges. Gives its OK or error packet, and the nonce that is now in force. */
export async function authenticate(link: PacketSocket, first: Buffer, password: string): Promise<[Buffer, Buffer]> {
  for (let nonce = first; ; ) {
    const payload = await link.read();
    const at = new Cursor(payload);
    const marker = at.int(1);
    if (marker === 0 || marker === 255) return [payload, nonce];
    if (marker === 254) {
      const plugin = at.zeroEnded();
      nonce = at.take(20);
      link.write(proof(plugin, nonce, password));
    } else if (payload.length > 2) link.write(publicEncrypt(at.take(), xor(zeroEnded(password), nonce)));
    // Asked for the password itself, we ask for the key to encrypt it with.
    else if (at.int(1) === 4) link.write(Buffer.of(2));
  }
}
