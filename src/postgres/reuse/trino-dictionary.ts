import { LRUCache } from 'lru-cache';
import type { EngineValues } from '../../config/engine-values.js';
import type { Row } from '../../engines/engine.js';
import type { TrinoEndpoint } from '../../engines/trino/endpoint.js';
import { Runner, type TrinoHost } from '../../engines/trino/runner.js';
import type { TrinoSession } from '../../engines/trino/session.js';
import type { Variance } from '../../reuse/job.js';
import { OF_THE_SERVER } from '../../reuse/variance.js';
import type { StatementShape } from '../../statement/shape.js';
import { quoted } from '../dialect/quoted.js';
import type { TrinoHome } from '../session/trino-tenancy.js';
import { type Dictionary, type Meaning, type Mention, varianceOnEngine } from './engine-variance.js';

const FRESH_MS = 60_000;
const LOOK_UP_MS = 30_000;
const MAX_ANSWERS = 10_000;
/** They pass no queue, so only so many run at once. */
const MAX_RUNNING = 16;

/** What in the plan of a table or view rules sharing out, besides a volatile function. */
const IN_PLAN: readonly (readonly [RegExp, string])[] = [
  [/\bSample\[/, 'it takes a sample'],
  [/\btable = (?:system|jmx):/, OF_THE_SERVER],
  [/\bTableFunction|\bQuery\[/, 'it calls a table function, which may run any query'],
  [/[\w"]\.[\w"]+\.[\w"]+\(/, 'it calls a routine of a catalog, which may be volatile'],
];

interface Table {
  readonly variance: string | undefined;
  readonly calls: readonly string[];
}

const tables = new LRUCache<string, Promise<Table>>({ max: MAX_ANSWERS, ttl: FRESH_MS });
const functions = new LRUCache<string, Promise<ReadonlySet<string>>>({ max: MAX_ANSWERS, ttl: FRESH_MS });
let running = 0;

export function varianceOnTrino(
  statement: StatementShape,
  { state, transaction }: TrinoSession,
  { config, endpoint, planner, scope }: TrinoHome,
): Variance | Promise<Variance> {
  const lookUp = (sql: string): Promise<Row[]> => {
    const host: TrinoHost = {
      config,
      endpoint: (): TrinoEndpoint => endpoint,
      values: (): EngineValues => config().engine,
    };
    // Not the session's runner, or its statements would wait for this to end.
    return new Runner(host, state, transaction.settings).rows({ sql, signal: AbortSignal.timeout(LOOK_UP_MS) });
  };
  return varianceOnEngine(statement, new TrinoDictionary(`${planner.generation} ${scope.key} ${state.key}`, lookUp));
}

/**
 * Asks Trino for the plan of each table, as the client. That shows what its catalog does not: where the names in a view
 * lead, whether a materialized view is stale, and the user's row filters and masks.
 */
class TrinoDictionary implements Dictionary {
  /** `lookUp` must take the session's state at once, while `version` still describes it. */
  constructor(
    readonly version: string,
    private readonly lookUp: (sql: string) => Promise<Row[]>,
  ) {}

  async meaningsOf(mentions: readonly Mention[]): Promise<Meaning[]> {
    const calls = mentions.filter(({ isCall }) => isCall);
    const unseen = calls.find(({ name, parts }) => parts.length > 1 || name === 'table');
    if (unseen) return [{ variance: `it calls ${unseen.parts.join('.')}(), which Sluice cannot look into` }];
    const [volatile, ...read] = await Promise.all([
      this.ask(functions, 'SHOW FUNCTIONS', volatileAmong),
      ...mentions
        .filter(({ isTable }) => isTable)
        .map(({ parts }) => this.ask(tables, `EXPLAIN SELECT * FROM ${quoted(...parts)}`, readPlan)),
    ]);
    const names = [...calls.map(({ name }) => name.toLowerCase()), ...read.flatMap((table) => table.calls)];
    const call = names.find((name) => volatile.has(name));
    const variance = call ? `it calls ${call}, which is volatile` : read.find((table) => table.variance)?.variance;
    return variance ? [{ variance }] : [];
  }

  /** A failure is kept too, or a table that cannot be read whole would be asked for again and again. */
  private async ask<Answer>(
    answers: LRUCache<string, Promise<Answer>>,
    sql: string,
    read: (rows: Row[]) => Answer,
  ): Promise<Answer> {
    const key = `${this.version} ${sql}`;
    const known = answers.get(key);
    if (known) return known;
    if (running >= MAX_RUNNING) throw new Error('too many look-ups are running');
    running++;
    const answer = this.lookUp(sql)
      .then(read)
      .finally(() => running--);
    answers.set(key, answer);
    return answer;
  }
}

/** Trino calls a function that takes a lambda non-deterministic, since the lambda may be. Its calls are seen anyway. */
function volatileAmong(rows: readonly Row[]): ReadonlySet<string> {
  const found = rows.filter(([, , takes, , isDeterministic]) => !isDeterministic && !`${takes}`.includes('function('));
  return new Set(found.map(([name]) => `${name}`.toLowerCase()));
}

function readPlan(rows: readonly Row[]): Table {
  const plan = rows.join('\n');
  const calls = Array.from(plan.matchAll(/\b(\w+)"?\(/g), ([, name]) => `${name}`.toLowerCase());
  return { variance: IN_PLAN.find(([pattern]) => pattern.test(plan))?.[1], calls: [...new Set(calls)] };
}
