import { z } from 'zod';
import { SHORTCUT_KINDS } from '../../../catalog/shortcuts.js';
import { Digest, Instant, limit, Name, type Routes } from './common.js';

export const QueryStatus = z.enum(['waiting', 'running', 'succeeded', 'failed']);
export type QueryStatus = z.infer<typeof QueryStatus>;

const Shortcut = z.object({
  kind: z.enum(SHORTCUT_KINDS),
  description: z.string(),
  index: z.string().optional(),
  files_read: z.number().optional(),
  files_total: z.number().optional(),
  names: z.array(z.string()).readonly().optional().describe('What was computed once'),
});

export const Query = z.object({
  id: z.string().describe('The query_id of the system tables'),
  status: QueryStatus,
  stage: z.string().nullable().describe('Until it ends: queued, waiting for connection, running and so on'),
  query: z.string().describe('Cut at 2,048 characters in a list'),
  digest: z.string(),
  command_tag: z.string(),
  warehouse: z.string(),
  database: z.string(),
  user: z.string(),
  application_name: z.string(),
  client_address: z.string(),
  pid: z.number().nullable(),
  queue: z.string().nullable(),
  classifier: z.string().nullable(),
  fixed_plan: z.boolean(),
  shortcuts: z.array(Shortcut).describe('The work that it was spared'),
  computing_resource: z.string(),
  started_at: Instant,
  duration_ms: z.number().describe('So far, or in all. It includes the wait'),
  queue_time_ms: z.number(),
  result_rows: z.number(),
  affected_rows: z.number(),
  sql_state: z.string().nullable(),
  message: z.string().nullable(),
  failed_stage: z.string().nullable().describe('The stage in which it failed'),
  cause: z
    .string()
    .nullable()
    .describe('If the gateway failed it, why: queue-full, queue-timeout, big-query and so on'),
  reason: z.string().nullable().describe('Why it was rerun, moved or refused as big'),
  rerun_of: z.string().nullable(),
});
export type Query = z.infer<typeof Query>;

export const Phase = z.object({
  query_id: z.string(),
  kind: z.enum(['waited', 'ran', 'rerun']),
  computing_resource: z.string(),
  started_at: Instant,
  duration_ms: z.number(),
  outcome: z
    .enum(['admitted', 'refused', 'cancelled', 'failed', 'succeeded'])
    .nullable()
    .describe('Null until it ends'),
  detail: z.string().nullable(),
});
export type Phase = z.infer<typeof Phase>;

export const IdleTransaction = z.object({
  pid: z.number(),
  warehouse: z.string(),
  database: z.string(),
  user: z.string(),
  application_name: z.string(),
  client_address: z.string(),
  last_query: z.string().nullable(),
  last_query_at: Instant.nullable(),
});
export type IdleTransaction = z.infer<typeof IdleTransaction>;

const Equivalent = z.object({ sql: z.string().describe('The statement that does the same') });
const params = z.object({ id: z.string().regex(/^\d{1,19}$/, 'it must be a query id') });

export const QUERY_ROUTES = {
  'GET /api/queries': {
    summary: 'Statements in flight and then those in the query log, each newest first',
    access: 'user',
    query: z.strictObject({
      warehouse: Name.optional(),
      queue: Name.optional(),
      user: Name.optional(),
      digest: Digest.optional(),
      status: z.enum([...QueryStatus.options, 'active', 'finished']).optional(),
      limit: limit(100, 1000).describe('For those in flight and for the logged ones, each'),
      before: z.string().max(100).optional().describe('The `next` of an earlier answer, for older logged statements'),
    }),
    response: z.object({
      queries: z.array(Query),
      active: z.number().describe('How many in flight match, listed or not'),
      next: z.string().nullable(),
      idle_transactions: z.array(IdleTransaction).describe('They keep their slots and locks. The oldest first'),
    }),
  },
  'GET /api/queries/:id': {
    summary: 'One statement and its timeline, which covers both tries of a rerun',
    access: 'user',
    params,
    response: z.object({ query: Query, timeline: z.array(Phase) }),
  },
  'POST /api/queries/:id/cancel': {
    summary: 'Cancel a statement that runs or waits. 404 if it has ended',
    access: 'user',
    params,
    response: Equivalent,
  },
  'POST /api/clients/:pid/cancel': {
    summary: 'Cancel whatever a client is running, on any gateway of the cluster',
    access: 'user',
    params: z.object({ pid: z.coerce.number().int() }),
    response: Equivalent,
  },
  'POST /api/clients/:pid/terminate': {
    summary: 'Disconnect a client, which rolls its transaction back',
    access: 'user',
    params: z.object({ pid: z.coerce.number().int() }),
    response: Equivalent,
  },
} as const satisfies Routes;
