import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { Config, LiveConfig } from '../config/config.js';
import { type Answer, type FetchEntries, Lookups, withDeadline } from './lookups.js';
import type { CatalogScope, Plan } from './plan.js';
import type { StatementShape } from './shape.js';

/** Gives a catalog entry, or undefined if there is none or it has not been fetched yet. */
export type LookUp = (key: string) => unknown;

/** What an engine adds to the planner. */
export interface PlanSource {
  readonly fetchEntries: FetchEntries;
  needsCatalog(statement: StatementShape): boolean;
  /** The cautious plan that the text alone supports. */
  fromText(statement: StatementShape, config: Config): Plan;
  /** Runs again whenever it has asked for an entry that had to be fetched. Only the last result counts. */
  fromCatalog(statement: StatementShape, lookUp: LookUp, config: Config): Plan;
}

const REFRESH_MS = 2000;
/** The least time between two renewals in one scope. A catalog query costs the server much, however little it asks. */
const GATHER_MS = 500;
const STALE_MS = 15_000;
const RETRY_MS = 500;
const WAIT_MS = 1000;
/** Each level of views or of functions that call functions costs one round. */
const MAX_ROUNDS = 32;
const MAX_SCOPES = 256;
const MAX_PLANS_PER_SCOPE = 20_000;

interface Entry {
  plan: Plan | undefined;
  config: Config | undefined;
  refreshAt: number;
  staleAt: number;
  refresh: Promise<Plan> | undefined;
}

interface ScopeCache {
  readonly key: string;
  readonly lookups: Lookups;
  plans: WeakMap<StatementShape, Entry>;
  planCount: number;
  /** Plans that wait for the next renewal. */
  readonly due: Map<StatementShape, Entry>;
  gatherUntil: number;
}

interface Attempt {
  readonly plan: Plan;
  readonly config: Config;
  readonly missing: ReadonlySet<string>;
  /** When the oldest of the entries that it used was asked for. */
  readonly asOf: number;
}

/** Keeps the plans of one warehouse, and renews them in the background while they are in use. */
export class CachingPlanner {
  /** How often it has been told that the catalog has changed. */
  generation = 0;
  private readonly scopes = new LRUCache<string, ScopeCache>({ max: MAX_SCOPES });
  /** Most statements in a row come from one scope, which spares them the look-up. */
  private latest: ScopeCache | undefined = undefined;
  private closed = false;

  constructor(
    private readonly source: PlanSource,
    private readonly config: LiveConfig,
    private readonly log: Logger,
  ) {}

  /** Never rejects: when the catalog fails or is slow, the plan comes from the text. */
  plan(statement: StatementShape, scope: CatalogScope): Plan | Promise<Plan> {
    if (this.closed || !this.source.needsCatalog(statement)) return this.source.fromText(statement, this.config());
    const cache = this.latest?.key === scope.key ? this.latest : this.enterScope(scope);
    const entry = cache.plans.get(statement) ?? addEntry(cache, statement);
    const now = performance.now();
    if (entry.plan === undefined || now >= entry.staleAt || entry.config !== this.config()) {
      if (entry.refresh !== undefined) return entry.refresh;
      const attempt = this.attempt(statement, cache, new Map(), now - STALE_MS);
      return attempt.missing.size === 0 ? adopt(entry, attempt) : this.refresh(statement, scope, cache, entry);
    }
    if (now >= entry.refreshAt && entry.refresh === undefined) {
      cache.due.set(statement, entry);
      if (now >= cache.gatherUntil) this.refreshDue(scope, cache, now);
    }
    return entry.plan;
  }

  /** Forgets everything. Answers still on their way land in the caches dropped here. */
  invalidate(): void {
    this.generation++;
    this.scopes.clear();
    this.latest = undefined;
  }

  close(): void {
    this.closed = true;
    this.invalidate();
  }

  private enterScope({ key }: CatalogScope): ScopeCache {
    let cache = this.scopes.get(key);
    if (cache === undefined) {
      cache = {
        key,
        lookups: new Lookups(this.source.fetchEntries),
        plans: new WeakMap(),
        planCount: 0,
        due: new Map(),
        gatherUntil: 0,
      };
      this.scopes.set(key, cache);
    }
    this.latest = cache;
    return cache;
  }

  private refreshDue(scope: CatalogScope, cache: ScopeCache, now: number): void {
    cache.gatherUntil = now + GATHER_MS;
    for (const [statement, entry] of cache.due) if (!entry.refresh) void this.refresh(statement, scope, cache, entry);
    cache.due.clear();
  }

  private refresh(statement: StatementShape, scope: CatalogScope, cache: ScopeCache, entry: Entry): Promise<Plan> {
    const resolved = this.resolve(statement, scope, cache).then((attempt) => adopt(entry, attempt));
    entry.refresh = withDeadline(resolved, WAIT_MS)
      .catch((error: unknown) => this.makeDo(statement, entry, error))
      .finally(() => {
        entry.refresh = undefined;
      });
    return entry.refresh;
  }

  private async resolve(statement: StatementShape, scope: CatalogScope, cache: ScopeCache): Promise<Attempt> {
    const notBefore = performance.now() - REFRESH_MS;
    const held = new Map<string, Answer>();
    for (let round = 0; round < MAX_ROUNDS && !this.closed; round++) {
      const attempt = this.attempt(statement, cache, held, notBefore);
      if (attempt.missing.size === 0) return attempt;
      await Promise.all([...attempt.missing].map(async (key) => held.set(key, await cache.lookups.load(scope, key))));
    }
    throw new Error(`views or functions are nested more than ${MAX_ROUNDS} deep`);
  }

  /** `held` keeps the answers of earlier rounds, which the cache may have evicted since. */
  private attempt(statement: StatementShape, cache: ScopeCache, held: Map<string, Answer>, notBefore: number): Attempt {
    const missing = new Set<string>();
    let asOf = performance.now();
    const lookUp = (key: string): unknown => {
      const answer = held.get(key) ?? cache.lookups.known(key);
      if (answer === undefined || (answer.askedAt < notBefore && !held.has(key))) missing.add(key);
      else {
        held.set(key, answer);
        asOf = Math.min(asOf, answer.askedAt);
      }
      // An outdated entry still tells what else to ask for in the same query.
      return answer?.value;
    };
    const config = this.config();
    const plan = this.source.fromCatalog(statement, lookUp, config);
    return { plan, config, missing, asOf };
  }

  private makeDo(statement: StatementShape, entry: Entry, error: unknown): Plan {
    const now = performance.now();
    const config = this.config();
    entry.refreshAt = now + RETRY_MS;
    if (entry.plan !== undefined && now < entry.staleAt && entry.config === config) return entry.plan;
    if (!this.closed) this.log.warn({ err: error, digest: statement.digest }, 'planning without the catalog');
    entry.plan = this.source.fromText(statement, config);
    entry.config = config;
    entry.staleAt = now + REFRESH_MS;
    return entry.plan;
  }
}

function addEntry(cache: ScopeCache, statement: StatementShape): Entry {
  if (++cache.planCount > MAX_PLANS_PER_SCOPE) {
    cache.plans = new WeakMap();
    cache.planCount = 1;
  }
  const entry = { plan: undefined, config: undefined, refreshAt: 0, staleAt: 0, refresh: undefined };
  cache.plans.set(statement, entry);
  return entry;
}

function adopt(entry: Entry, { plan, config, asOf }: Attempt): Plan {
  if (entry.plan === undefined || !isDeepStrictEqual(entry.plan, plan)) entry.plan = plan;
  entry.config = config;
  entry.refreshAt = asOf + REFRESH_MS;
  entry.staleAt = asOf + STALE_MS;
  return entry.plan;
}
