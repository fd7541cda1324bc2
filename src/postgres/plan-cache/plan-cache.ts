import { LRUCache } from 'lru-cache';
import { type PlanCacheActivity, RELAY_REASONS, type RelayReason } from '../../catalog/plan-cache-activity.js';
import type { LiveConfig } from '../../config/config.js';
import { valueOrDefault } from '../../config/engine-values.js';
import type { Plan } from '../../statement/plan.js';
import type { Account } from '../server/account.js';
import { converse } from '../server/errand.js';
import { closeUnwantedStatements } from '../server/own-statements.js';
import type { ServerConnection } from '../server/server-connection.js';
import { Entry } from './entry.js';

const CANDIDATE_BYTES = 8 * 1024 * 1024;
const ENTRY_BYTES = 600;

/** The statements that one warehouse's connections keep prepared, within the limit and the timeout. */
export class PlanCache {
  /** Apart from the others, so that statements which never repeat push none of those out. */
  private readonly candidates = new LRUCache<string, Entry>({
    maxSize: CANDIDATE_BYTES,
    sizeCalculation: ({ key }: Entry): number => ENTRY_BYTES + key.length,
  });
  /** The one used longest ago comes first. */
  private readonly prepared = new Map<string, Entry>();
  private readonly connections = new Map<ServerConnection, Account>();
  private readonly relayed = Object.fromEntries(RELAY_REASONS.map((why) => [why, 0])) as Record<RelayReason, number>;
  /** Those that a connection may hold. Statements share them. */
  private readonly guards = new Set<string>();
  private evicted = 0;
  private mayHaveIdleGuards = false;

  constructor(private readonly config: LiveConfig) {}

  get isEnabled(): boolean {
    return valueOrDefault(this.config().engine, 'hetu.executionplan.cache.enabled');
  }

  activity(): PlanCacheActivity {
    return { statements: this.prepared.size, evicted: this.evicted, relayed: this.relayed };
  }

  countRelayed(why: RelayReason): void {
    this.relayed[why]++;
  }

  entryFor(key: string, account: Account, plan: Plan): Entry {
    const entry = this.prepared.get(key) ?? this.candidates.get(key) ?? new Entry(key, account, plan);
    if (!this.prepared.has(key)) this.candidates.set(key, entry);
    if (entry.plan === plan) return entry;
    entry.plan = plan;
    entry.isUnfit = false;
    entry.guards = undefined;
    this.mayHaveIdleGuards = true;
    this.unprepare(entry);
    return entry;
  }

  /** Call before the statement is prepared or run on the connection. */
  use(entry: Entry, connection: ServerConnection, lender: Account, now: number): void {
    entry.usedAt = now;
    if (!this.connections.has(connection)) this.connections.set(connection, lender);
    if (!this.prepared.delete(entry.key)) this.candidates.delete(entry.key);
    this.prepared.set(entry.key, entry);
    for (const guard of entry.guards ?? []) this.guards.add(guard);
    this.trim(now);
  }

  /** Each connection closes its copy before its next statement, or at the next sweep. */
  unprepare({ key, sql }: Entry): void {
    if (sql) this.forget(key);
  }

  preparedFor({ user, database }: Account, digest: string): Entry[] {
    return [...this.prepared.values()].filter(
      ({ account, plan }) => plan.facts.digest === digest && account.user === user && account.database === database,
    );
  }

  sweep(now: number): void {
    this.trim(now);
    if (this.mayHaveIdleGuards) this.forgetIdleGuards();
    for (const [connection, account] of this.connections) {
      if (!connection.usable) this.connections.delete(connection);
      else if (connection.statements.unwanted.size > 0 && !connection.receiver) void tidy(connection, account);
    }
  }

  private trim(now: number): void {
    const { engine } = this.config();
    const limit = this.isEnabled ? valueOrDefault(engine, 'hetu.executionplan.cache.limit') : 0;
    const usedSince = now - valueOrDefault(engine, 'hetu.executionplan.cache.timeout');
    for (const entry of this.prepared.values()) {
      if (this.prepared.size <= limit && entry.usedAt > usedSince) return;
      this.prepared.delete(entry.key);
      this.unprepare(entry);
      this.evicted++;
      this.mayHaveIdleGuards = true;
    }
  }

  private forgetIdleGuards(): void {
    this.mayHaveIdleGuards = false;
    const needed = new Set([...this.prepared.values()].flatMap(({ guards }) => guards ?? []));
    for (const guard of this.guards) if (!needed.has(guard) && this.guards.delete(guard)) this.forget(guard);
  }

  private forget(key: string): void {
    for (const { statements } of this.connections.keys()) statements.forget(key);
  }
}

/** Borrows an idle connection to close what it should no longer hold. A failure costs only that connection. */
async function tidy(connection: ServerConnection, { pool }: Account): Promise<void> {
  if (pool.idleCount === 0) return;
  const loan = pool.request('reserve', {
    wake: (): void => undefined,
    prefers: (idle): boolean => idle === connection,
  });
  if (loan.connection === connection) {
    await converse(connection, connection.settings, closeUnwantedStatements).catch(() => undefined);
  }
  pool.release(loan);
}
