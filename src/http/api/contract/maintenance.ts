import { z } from 'zod';
import { Instant, limit, Name, type Routes } from './common.js';

export const MaintenanceRun = z.object({
  id: z.number(),
  warehouse: z.string(),
  database: z.string().nullable(),
  schema: z.string().nullable(),
  table: z.string().nullable(),
  operation: z.string(),
  reason: z.string().describe('Why it was due'),
  status: z.enum(['waiting', 'running', 'done', 'gave way', 'failed']),
  message: z.string().nullable().describe('Why it waits, gave way or failed'),
  found_at: Instant,
  duration_ms: z.number().nullable(),
});
export type MaintenanceRun = z.infer<typeof MaintenanceRun>;

export const MAINTENANCE_ROUTES = {
  'GET /api/maintenance': {
    summary: 'The latest runs of auto-vacuum, newest first',
    access: 'admin',
    query: z.strictObject({ warehouse: Name.optional(), limit: limit(100, 1000) }),
    response: z.object({ enabled: z.boolean(), interval_ms: z.number(), runs: z.array(MaintenanceRun) }),
  },
} as const satisfies Routes;
