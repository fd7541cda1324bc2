import { createHash } from 'node:crypto';
import { DEFINITIONS_KEY } from './roster.js';
import type { Store } from './store.js';

const REPLACE = `
  if (redis.call('HGET', KEYS[1], 'stamp') or '') ~= ARGV[1] then return 0 end
  redis.call('HSET', KEYS[1], 'stamp', ARGV[2], 'text', ARGV[3])
  return 1`;

/** Empty for no text. */
export function stampOf(text: string | undefined): string {
  return text === undefined ? '' : createHash('sha256').update(text).digest('hex');
}

/** The cluster's copy of `definitions.json`. */
export class SharedDefinitions {
  constructor(private readonly store: Store) {}

  async read(): Promise<string | undefined> {
    return (await this.store.use((redis) => redis.hget(DEFINITIONS_KEY, 'text'))) ?? undefined;
  }

  /** False if another gateway has replaced `before` meanwhile. */
  async replace(before: string | undefined, text: string): Promise<boolean> {
    const values = [stampOf(before), stampOf(text), text];
    return (await this.store.use((redis) => redis.eval(REPLACE, 1, DEFINITIONS_KEY, ...values))) === 1;
  }
}
