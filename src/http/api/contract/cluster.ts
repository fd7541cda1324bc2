import { z } from 'zod';
import { Instant, Name, type Routes } from './common.js';

const Load = { running: z.number(), waiting: z.number() };

export const ClusterGateway = z.object({
  name: z.string(),
  version: z.string(),
  is_this: z.boolean(),
  runs_maintenance: z.boolean(),
  state: z.string().describe('alone, joined, silent, without Redis or unknown'),
  joined_at: Instant.nullable(),
  clients: z.number().nullable().describe('Null if it did not answer'),
  ...Load,
});
export type ClusterGateway = z.infer<typeof ClusterGateway>;

export const WarehouseServer = z.object({
  warehouse: z.string(),
  address: z.string(),
  role: z.string().describe('primary, replica, read-only, rival or down'),
  lag_ms: z.number().nullable().describe('The most that a replica may be behind'),
  running_reads: z.number(),
  total_reads: z.number(),
  detail: z.string().nullable().describe('What is wrong with it'),
});
export type WarehouseServer = z.infer<typeof WarehouseServer>;

export const ClusterQueue = z.object({
  warehouse: z.string(),
  queue: z.string(),
  max_concurrency: z.number().describe('-1 for no limit'),
  ...Load,
  gateways: z.array(z.object({ name: z.string(), ...Load })).describe('Those where it is in use'),
});
export type ClusterQueue = z.infer<typeof ClusterQueue>;

export const ClusterStatement = z.object({
  gateway: z.string(),
  pid: z.number(),
  warehouse: z.string(),
  user: z.string(),
  queue: z.string().nullable(),
  stage: z.string(),
  duration_ms: z.number(),
  query: z.string(),
});
export type ClusterStatement = z.infer<typeof ClusterStatement>;

export const CLUSTER_ROUTES = {
  'GET /api/cluster': {
    summary: 'The gateways, their queues added up, and the 50 oldest statements of each',
    access: 'admin',
    query: z.strictObject({ warehouse: Name.optional() }),
    response: z.object({
      gap: z.string().nullable().describe('Why some gateways are left out'),
      gateways: z.array(ClusterGateway),
      servers: z.array(WarehouseServer).describe('Of the warehouses that have several, as this gateway sees them'),
      queues: z.array(ClusterQueue),
      statements: z.array(ClusterStatement),
    }),
  },
} as const satisfies Routes;
