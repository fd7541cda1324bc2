import { isUtf8 } from 'node:buffer';
import { createHash, createHmac, pbkdf2, timingSafeEqual } from 'node:crypto';
import { promisify } from 'node:util';
import saslprep from '@mongodb-js/saslprep';
import type { PlainSecret, ScramVerifier } from './secret.js';

/** Hashing cannot be interrupted, so a server may not ask for minutes of it. */
export const MAX_ITERATIONS = 10_000_000;

/** All that it takes to log in wherever the same verifier is stored. */
export interface ScramKeys {
  readonly kind: 'scram-keys';
  readonly verifier: ScramVerifier;
  readonly clientKey: string;
}

/** Hashes on the thread pool. */
export async function deriveKeys(secret: PlainSecret, salt: string, iterations: number): Promise<ScramKeys> {
  const password = normalize(Buffer.from(secret.password, 'latin1'));
  const salted = await promisify(pbkdf2)(password, Buffer.from(salt, 'base64'), iterations, 32, 'sha256');
  const clientKey = hmac(salted, 'Client Key');
  const storedKey = sha256(clientKey).toString('base64');
  const serverKey = hmac(salted, 'Server Key').toString('base64');
  return {
    kind: 'scram-keys',
    verifier: { kind: 'scram', iterations, salt, storedKey, serverKey },
    clientKey: clientKey.toString('base64'),
  };
}

export function clientProof(keys: ScramKeys, transcript: string): string {
  return maskWithSignature(keys.clientKey, keys.verifier, transcript).toString('base64');
}

/** The keys behind a client's proof, or undefined when the password was wrong. */
export function recoverKeys(verifier: ScramVerifier, transcript: string, proof: string): ScramKeys | undefined {
  const clientKey = maskWithSignature(proof, verifier, transcript);
  if (!timingSafeEqual(sha256(clientKey), Buffer.from(verifier.storedKey, 'base64'))) return undefined;
  return { kind: 'scram-keys', verifier, clientKey: clientKey.toString('base64') };
}

export function serverSignature(verifier: ScramVerifier, transcript: string): string {
  return hmac(Buffer.from(verifier.serverKey, 'base64'), transcript).toString('base64');
}

function hmac(key: Buffer, text: string): Buffer {
  return createHmac('sha256', key).update(text).digest();
}

function sha256(data: Buffer): Buffer {
  return createHash('sha256').update(data).digest();
}

function maskWithSignature(value: string, verifier: ScramVerifier, transcript: string): Buffer {
  const signature = hmac(Buffer.from(verifier.storedKey, 'base64'), transcript);
  return Buffer.from(Buffer.from(value, 'base64').map((byte, index) => byte ^ (signature[index] ?? 0)));
}

/** PostgreSQL hashes a password as it is when SASLprep cannot take it. */
function normalize(password: Buffer): Buffer | string {
  try {
    return (isUtf8(password) && saslprep(password.toString())) || password;
  } catch {
    return password;
  }
}
