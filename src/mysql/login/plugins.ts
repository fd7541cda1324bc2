import { createHash, randomBytes } from 'node:crypto';

// The arithmetic and the packets of the authentication plugins, for both sides.

export const NATIVE = 'mysql_native_password';
export const CACHING_SHA2 = 'caching_sha2_password';
export const NONCE_BYTES = 20;

/** The first byte of a server's packet during authentication. */
export enum AuthPacket {
  MoreData = 0x01,
  Switch = 0xfe,
}

export enum Sha2Step {
  PublicKeyRequest = 2,
  FastSuccess = 3,
  FullExchange = 4,
}

/** Printable, because clients treat it as a string. */
export function newNonce(): Buffer {
  return Buffer.from(randomBytes(NONCE_BYTES).map((byte) => 0x21 + (byte % 94)));
}

export function sha1(...parts: Buffer[]): Buffer {
  return createHash('sha1').update(Buffer.concat(parts)).digest();
}

export function sha256(...parts: Buffer[]): Buffer {
  return createHash('sha256').update(Buffer.concat(parts)).digest();
}

/** The mask repeats if it is the shorter. */
export function xor(data: Buffer, mask: Buffer): Buffer {
  return Buffer.from(data.map((byte, index) => byte ^ (mask[index % mask.length] as number)));
}

/** `key` is the SHA-1 of the password. The server stores the SHA-1 of the key. */
export function nativeProof(key: Buffer, nonce: Buffer): Buffer {
  return xor(key, sha1(nonce, sha1(key)));
}

export function sha2Proof(password: Buffer, nonce: Buffer): Buffer {
  const hash = sha256(password);
  return xor(hash, sha256(sha256(hash), nonce));
}
