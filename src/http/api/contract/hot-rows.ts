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
  pending: z.number().nullable().describe('Acknowledged, and not yet written back'),
  error: z.string().nullable(),
});
export type Counter = z.infer<typeof Counter>;

export const LockNode = z.object({
  warehouse: z.string(),
  server_pid: z.number(),
  blocked_by: z.number().nullable().describe('The server_pid of its parent in the tree. Null for a root'),
  waiters: z.number().describe('How many wait behind it, directly or not'),
  user: z.string().nullable(),
  is_idle: z.boolean().describe('It holds its locks and runs nothing'),
  table: z.string().nullable(),
  row: z.string().nullable(),
  wait_ms: z.number().nullable(),
  transaction_ms: z.number().nullable(),
  query: z.string().nullable(),
});
export type LockNode = z.infer<typeof LockNode>;

export const Advice = z.object({
  warehouse: z.string(),
  database: z.string(),
  rule: z.string(),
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
    summary: 'The trees of transactions that block each other, each parent before its children',
    access: 'admin',
    query,
    response: z.object({
      waiting: z.number().describe('Transactions that wait for a lock, listed or not'),
      nodes: z.array(LockNode),
      notes: z.array(z.string()).describe('Remedies, and servers that could not be asked'),
    }),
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
