import { z } from 'zod';
import { Instant, limit, Name, type Routes } from './common.js';
import { CHANGE, Changes } from './queues.js';

export const Strategy = z.enum(['merge', 'window', 'shard', 'redis', 'off']);
export type Strategy = z.infer<typeof Strategy>;

export const HotRow = z.object({
  warehouse: z.string(),
  database: z.string(),
  schema: z.string(),
  table: z.string(),
  key: z.string().describe('Such as `id = 1`'),
  counters: z.array(z.string()).describe('The columns of its last increment'),
  strategy: Strategy,
  statements: z.number(),
  updates: z.number(),
  merge_ratio: z.number().nullable().describe('Statements in for each update out'),
  waits: z.number(),
  waited_ms: z.number(),
  waiting: z.number(),
  reason: z.string().nullable().describe('Why the last statement that could not be merged was not'),
  digest: z.string(),
  last_seen_at: Instant,
});
export type HotRow = z.infer<typeof HotRow>;

export const Counter = z.object({
  warehouse: z.string(),
  database: z.string(),
  schema: z.string(),
  table: z.string(),
  column: z.string(),
  strategy: Strategy,
  options: z.record(z.string(), z.unknown()),
  pending: z.number().describe('Rows with increments that are acknowledged, and not yet written back'),
  failures: z.number().describe('Its entries in sluice.counter_failures'),
  error: z.string().nullable(),
});
export type Counter = z.infer<typeof Counter>;

export const LockTarget = z.object({
  kind: z.enum(['row', 'table', 'other']),
  mode: z.string().describe("In the server's words"),
  database: z.string().nullable(),
  table: z.string().nullable(),
  row: z.string().nullable().describe('Such as `id = 1`'),
});
export type LockTarget = z.infer<typeof LockTarget>;

export const LockSession = z.object({
  server_pid: z.number().nullable().describe('Null for a prepared transaction'),
  pid: z.number().nullable().describe('Of the client that it serves, if that is connected through the gateway'),
  user: z.string().nullable(),
  application_name: z.string().nullable(),
  state: z.enum(['active', 'idle', 'waiting', 'prepared', 'unknown']),
  transaction_ms: z.number().nullable(),
  idle_ms: z.number().nullable(),
  query: z.string().nullable(),
});
export type LockSession = z.infer<typeof LockSession>;

export const LockWaiter = LockSession.extend({
  target: LockTarget,
  waited_ms: z.number().nullable(),
  blocked_by: z.number().nullable().describe('The server_pid of the next session on the way to the root'),
});
export type LockWaiter = z.infer<typeof LockWaiter>;

export const LockChain = z.object({
  waiting: z.number().describe('On the server and in the gateway, listed or not'),
  longest_wait_ms: z.number().nullable(),
  root: LockSession.nullable().describe('Null if the server does not say who holds the lock'),
  is_cycle: z.boolean().describe('The root waits too, for a member of its own chain'),
  target: LockTarget.describe('What most of them wait for'),
  waiters: z.array(LockWaiter).describe('On the server, the longest wait first'),
  held_rows: z
    .array(z.object({ target: LockTarget, waiting: z.number(), longest_wait_ms: z.number() }))
    .describe('Statements that wait in the gateway'),
  remedy: z.array(z.string()),
});
export type LockChain = z.infer<typeof LockChain>;

export const LockReport = z.object({
  warehouse: z.string(),
  checked_at: Instant,
  waiting: z.number(),
  chains: z.array(LockChain).describe('The longest first'),
  deadlocks: z.number().nullable().describe("Since the server's statistics were reset"),
  lock_timeouts: z.number().nullable(),
  gaps: z.array(z.string()).describe('What could not be seen, and what would show it'),
});
export type LockReport = z.infer<typeof LockReport>;

export const Advice = z.object({
  warehouse: z.string(),
  database: z.string(),
  user: z.string(),
  rule: z.string(),
  table: z.string().nullable(),
  digest: z.string(),
  query: z.string(),
  reason: z.string(),
  cure: z.string(),
  calls: z.number(),
});
export type Advice = z.infer<typeof Advice>;

const query = z.strictObject({ warehouse: Name.optional(), limit: limit(50, 1000) });

export const HOT_ROW_ROUTES = {
  'GET /api/hot-rows': {
    summary: 'The busiest rows, and the counters that have a strategy of their own',
    access: 'admin',
    query,
    response: z.object({ rows: z.array(HotRow), counters: z.array(Counter) }),
  },
  'GET /api/lock-waits': {
    summary: 'For each warehouse, who waits for a lock and who is at the root of each chain',
    access: 'admin',
    query,
    response: z.object({ reports: z.array(LockReport) }),
  },
  'GET /api/advice': {
    summary: 'Findings of the hot-row review in live traffic',
    access: 'admin',
    query,
    response: z.object({ advice: z.array(Advice) }),
  },
  'PUT /api/counters/strategy': {
    summary: "Choose a counter's strategy",
    access: 'admin',
    body: z.strictObject({
      ...CHANGE,
      database: Name.optional(),
      schema: Name.optional(),
      table: Name,
      column: Name,
      strategy: Strategy,
      options: z.record(z.string(), z.number()).optional().describe('window_ms, max_hits or shards'),
    }),
    response: Changes,
  },
} as const satisfies Routes;
