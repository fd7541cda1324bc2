import { setImmediate as nextTurn } from 'node:timers/promises';
import { sameSecret } from '../../accounts/digest.js';
import { sha256 } from './plugins.js';

/** The rounds in thousands, the salt and the hash. */
const VERIFIER = /^\$A\$([0-9A-F]{3})\$(.{20})([./0-9A-Za-z]{43})$/s;
const ALPHABET = './0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz';
/** MySQL's own limit. The work grows with the square of the length. */
const MOST_PASSWORD_BYTES = 256;
/** Statements of other clients are served between two slices. */
const ROUNDS_PER_TURN = 100;
const NOTHING = Buffer.alloc(0);

/** Whether this is the password behind what `caching_sha2_password` stores, which is a SHA-crypt hash. */
export async function matchesSha2Verifier(password: Buffer, verifier: string): Promise<boolean> {
  const [, thousands, salt, hash] = VERIFIER.exec(verifier) ?? [];
  if (!thousands || !salt || !hash || password.length > MOST_PASSWORD_BYTES) return false;
  const digest = await shaCrypt(password, Buffer.from(salt), Number.parseInt(thousands, 16) * 1000);
  return sameSecret(encode(digest), hash);
}

async function shaCrypt(password: Buffer, salt: Buffer, rounds: number): Promise<Buffer> {
  const alternate = sha256(password, salt, password);
  const parts = [password, salt, Buffer.alloc(password.length, alternate)];
  for (let bits = password.length; bits > 0; bits >>= 1) parts.push(bits & 1 ? alternate : password);
  let digest = sha256(...parts);
  const key = Buffer.alloc(password.length, sha256(Buffer.alloc(password.length ** 2, password)));
  const spice = Buffer.alloc(salt.length, sha256(Buffer.alloc(salt.length * (16 + digest.readUInt8(0)), salt)));
  for (let round = 0; round < rounds; round++) {
    if (round % ROUNDS_PER_TURN === 0) await nextTurn();
    const [first, last] = round & 1 ? [key, digest] : [digest, key];
    digest = sha256(first, round % 3 ? spice : NOTHING, round % 7 ? key : NOTHING, last);
  }
  return digest;
}

/** SHA-crypt's own base 64: bytes ten apart form a group, and each group starts one place later than the last. */
function encode(digest: Buffer): string {
  const digits = (value: number, length: number): string =>
    Array.from({ length }, (_, place) => ALPHABET[(value >> (6 * place)) & 63]).join('');
  let text = '';
  for (let group = 0; group < 10; group++) {
    const byte = (place: number): number => digest.readUInt8((21 * group + 10 * place) % 30);
    text += digits((byte(0) << 16) | (byte(1) << 8) | byte(2), 4);
  }
  return text + digits(digest.readUInt16LE(30), 3);
}
