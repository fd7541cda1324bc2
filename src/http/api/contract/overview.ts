import { z } from 'zod';
import { SHORTCUT_KINDS } from '../../../catalog/shortcuts.js';
import { Engine, Instant, Name, type Routes } from './common.js';
import { QueueLoad } from './queues.js';

export const Alert = z.object({
  kind: z.string().describe('Such as warehouse-down, queue-waiting, queue-refusing or lock-waits'),
  severity: z.enum(['warning', 'critical']),
  warehouse: z.string().nullable(),
  queue: z.string().nullable(),
  message: z.string().describe('In whole sentences, with the remedy'),
  raised_at: Instant,
});
export type Alert = z.infer<typeof Alert>;

export const Warehouse = z.object({
  name: z.string(),
  engine: Engine,
  is_default: z.boolean(),
  state: z.enum(['running', 'paused', 'suspended', 'down']),
  slots: z.number().describe('-1 for no limit'),
  slots_in_use: z.number(),
  held: z.number().describe('Statements that a pause holds'),
  clients: z.number(),
  server_connections: z.number(),
  waiting_for_connection: z.number(),
});
export type Warehouse = z.infer<typeof Warehouse>;

/** One kind of statement from one account. */
export const Workload = z.object({
  warehouse: z.string(),
  database: z.string(),
  user: z.string(),
  digest: z.string(),
  query: z.string().describe('Without its values'),
  application_name: z.string().nullable().describe('Of its oldest statement in flight, or else of its last'),
  queue: z.string().nullable().describe('Likewise. Null also for a fixed plan'),
  running: z.number(),
  waiting: z.number(),
  oldest_ms: z.number().describe('The age of its oldest statement in flight, or 0'),
  recent_calls: z.number().describe('Finished in about the last minute'),
  recent_errors: z.number(),
  recent_ms: z.number().describe('The time that those ran, and that those in flight have run. Waits are left out'),
  recent_shortcuts: z.partialRecord(z.enum(SHORTCUT_KINDS), z.number()).describe('How many of those took each'),
});
export type Workload = z.infer<typeof Workload>;

export const Point = z.object({
  at: z.number().describe('The end of the step, in milliseconds since 1970'),
  running: z.number().describe('The highest sample in the step'),
  waiting: z.number(),
  finished: z.number().describe('A count for the step, like the next four'),
  failed: z.number(),
  refused: z.number(),
  killed: z.number(),
  rerun: z.number(),
  p50_ms: z.number().nullable().describe('Null if nothing finished'),
  p95_ms: z.number().nullable(),
  p99_ms: z.number().nullable(),
});
export type Point = z.infer<typeof Point>;

export const Series = z.object({
  warehouse: z.string(),
  queue: z.string().nullable().describe('Null for statements outside the queues, such as fixed plans'),
  points: z.array(Point).describe('Oldest first. A step in which nothing happened has none'),
});
export type Series = z.infer<typeof Series>;

export const Range = z.enum(['5m', '1h', '24h', '7d']);
export type Range = z.infer<typeof Range>;

export const OVERVIEW_ROUTES = {
  'GET /api/overview': {
    summary: 'Alerts, warehouses, queues and the heaviest statements, as they are now',
    access: 'user',
    query: z.strictObject({ warehouse: Name.optional() }),
    response: z.object({
      now: Instant,
      alerts: z.array(Alert),
      warehouses: z.array(Warehouse).describe('All of them, whatever the filter'),
      queues: z.array(QueueLoad),
      workloads: z.array(Workload).describe('At most 20, by recent_ms. The five with most waiting are among them'),
    }),
  },
  'GET /api/series': {
    summary: 'The history of each queue, for charts',
    access: 'user',
    query: z.strictObject({
      warehouse: Name.optional(),
      range: Range.default('5m'),
      after: z.coerce.number().min(0).optional().describe('Only later steps. To poll, pass the last of `steps`'),
    }),
    response: z.object({
      step_ms: z.number(),
      range_ms: z.number(),
      steps: z.array(z.number()).describe("Each step's `at`. There is none while the gateway was stopped"),
      series: z.array(Series),
      total: z.array(Point).describe('All the series together'),
    }),
  },
  'GET /api/alerts': {
    summary: 'What needs an operator now',
    access: 'user',
    response: z.object({ alerts: z.array(Alert) }),
  },
} as const satisfies Routes;
