import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';

/** One for the process, so that an account keeps its fingerprint after a reload or a promotion. */
const KEY = randomBytes(32);

/** Stands for a value with passwords in it, and gives nothing to guess them from. */
export function digestOf(value: unknown): string {
  return createHmac('sha256', KEY).update(JSON.stringify(value)).digest().toString('base64url', 0, 18);
}

/** Takes the same time wherever the two differ. */
export function sameSecret(left: string, right: string): boolean {
  return timingSafeEqual(Buffer.from(digestOf(left)), Buffer.from(digestOf(right)));
}
