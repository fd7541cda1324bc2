import type { Engine } from './world.js';

export type Fate = 'acknowledged' | 'refused' | 'unknown';

/** With these the gateway says that a write has had no effect. */
const NO_EFFECT = new Set([
  '53000',
  '53100',
  '57014',
  '08001',
  '08006',
  '40001',
  '40P01',
  1226,
  3024,
  1317,
  1429,
  1158,
  1213,
]);

export const codeOf = (error) => (error.errno > 0 ? error.errno : error.code);

/** What the clients were told, to hold against what the servers have. */
export class Books {
  readonly violations: string[] = [];
  readonly errors = new Map<string, number>();
  statements = 0;
  /** By engine. A token is its place in the list. */
  readonly tokens: Record<Engine, Fate[]> = { postgres: [], mysql: [], duckdb: [] };
  /** By engine and table. */
  readonly increments = new Map<string, Record<Fate, number>>();

  expect(holds: boolean, violation: () => string): void {
    if (!holds) this.violations.push(violation());
  }

  countError(error): void {
    const key = `${codeOf(error) ?? ''} ${error.message}`.replace(/\d{3,}(?= ms|:|$| )(?<!^\d+)/g, 'N').slice(0, 110);
    this.errors.set(key, (this.errors.get(key) ?? 0) + 1);
  }

  write(engine: Engine, work: (token: string) => Promise<unknown>): Promise<void> {
    const fates = this.tokens[engine];
    const token = fates.push('unknown') - 1;
    return judge(work(`t${token}`), (fate) => {
      fates[token] = fate;
    });
  }

  increment(engine: Engine, table: string, work: Promise<unknown>): Promise<void> {
    const counts = this.countsOf(engine, table);
    return judge(work, (fate) => counts[fate]++);
  }

  countsOf(engine: Engine, table: string): Record<Fate, number> {
    const key = `${engine} ${table}`;
    if (!this.increments.has(key)) this.increments.set(key, { acknowledged: 0, refused: 0, unknown: 0 });
    return this.increments.get(key);
  }
}

async function judge(work: Promise<unknown>, note: (fate: Fate) => unknown): Promise<void> {
  try {
    await work;
    note('acknowledged');
  } catch (error) {
    note(NO_EFFECT.has(codeOf(error)) ? 'refused' : 'unknown');
    throw error;
  }
}
