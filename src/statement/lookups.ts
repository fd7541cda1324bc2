import { LRUCache } from 'lru-cache';
import type { CatalogScope } from './plan.js';

/** Asks the catalog about several objects at once. A key that the answer lacks names nothing. */
export type FetchEntries = (scope: CatalogScope, keys: readonly string[]) => Promise<ReadonlyMap<string, unknown>>;

export interface Answer {
  readonly value: unknown;
  readonly askedAt: number;
}

const MAX_ANSWERS = 5000;
const MAX_BATCH = 200;
/** A query that never returns must not hold up the later ones for good. */
const ABANDON_MS = 10_000;

interface Batch {
  readonly keys: string[];
  readonly answers: Promise<ReadonlyMap<string, Answer>>;
}

/** Settles like `work`, or rejects after `ms`. */
export function withDeadline<T>(work: Promise<T>, ms: number): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`the catalog did not answer within ${ms} ms`)), ms).unref();
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** What one scope's catalog has said. One query runs at a time, and the keys wanted meanwhile share the next. */
export class Lookups {
  private readonly answers = new LRUCache<string, Answer>({ maxSize: MAX_ANSWERS, sizeCalculation: (): number => 1 });
  private readonly pending = new Map<string, Batch>();
  private filling: Batch | undefined;
  private lastQuery: Promise<unknown> = Promise.resolve();

  constructor(private readonly fetchEntries: FetchEntries) {}

  known(key: string): Answer | undefined {
    return this.answers.get(key);
  }

  async load(scope: CatalogScope, key: string): Promise<Answer> {
    const batch = this.pending.get(key) ?? this.enlist(scope, key);
    return (await batch.answers).get(key) as Answer;
  }

  private enlist(scope: CatalogScope, key: string): Batch {
    if (this.filling === undefined || this.filling.keys.length >= MAX_BATCH) {
      const keys: string[] = [];
      const answers = withDeadline(
        this.lastQuery.then(() => this.ask(scope, keys)),
        ABANDON_MS,
      ).finally(() => {
        for (const asked of keys) this.pending.delete(asked);
      });
      this.filling = { keys, answers };
      this.lastQuery = answers.catch(() => {});
    }
    this.filling.keys.push(key);
    this.pending.set(key, this.filling);
    return this.filling;
  }

  private async ask(scope: CatalogScope, keys: readonly string[]): Promise<ReadonlyMap<string, Answer>> {
    if (this.filling?.keys === keys) this.filling = undefined;
    const askedAt = performance.now();
    const values = await this.fetchEntries(scope, keys);
    const answers = new Map(keys.map((key) => [key, { value: values.get(key), askedAt }]));
    for (const [key, answer] of answers) this.answers.set(key, answer);
    return answers;
  }
}
