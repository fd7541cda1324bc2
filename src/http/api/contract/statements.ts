import { z } from 'zod';
import { Instant, limit, Name, Nothing, type Routes, Sql } from './common.js';

export const Column = z.object({
  name: z.string(),
  type: z.string(),
  is_number: z.boolean(),
});
export type Column = z.infer<typeof Column>;

export const Statement = z.object({
  id: z.string(),
  status: z.enum(['waiting', 'running', 'succeeded', 'failed', 'cancelled']),
  stage: z.string().nullable().describe('Until it ends: connecting, queued, running and so on'),
  sql: z.string().describe('With passwords masked. Cut at 2,048 characters in a list'),
  warehouse: z.string(),
  database: z.string(),
  user: z.string(),
  query_id: z.string().nullable(),
  queue: z.string().nullable(),
  computing_resource: z.string().nullable(),
  started_at: Instant,
  duration_ms: z.number(),
  queue_time_ms: z.number(),
  columns: z.array(Column).describe('Of the last statement in the text that returns rows'),
  row_count: z.number().describe('Rows stored so far'),
  truncated: z.boolean().describe('There were more rows than can be stored'),
  affected_rows: z.number().nullable(),
  notices: z.array(z.string()),
  error: z
    .object({
      message: z.string(),
      sql_state: z.string().nullable(),
      hint: z.string().nullable(),
      position: z.number().nullable().describe('One-based, in characters'),
    })
    .nullable(),
  expires_at: Instant.nullable().describe('Null until it ends'),
});
export type Statement = z.infer<typeof Statement>;

const params = z.object({ id: z.uuid() });

export const STATEMENT_ROUTES = {
  'POST /api/statements': {
    summary: 'Start SQL as the logged-in account, through the queues, on a connection of its own',
    access: 'user',
    body: z.strictObject({
      sql: Sql,
      database: Name.optional(),
      wait_ms: z.number().int().min(0).max(20_000).default(0).describe('How long to wait for its end before answering'),
    }),
    response: Statement,
  },
  'GET /api/statements': {
    summary: 'The statements that are running or stored, newest first',
    access: 'user',
    response: z.object({ statements: z.array(Statement) }),
  },
  'GET /api/statements/:id': { summary: "A statement's progress", access: 'user', params, response: Statement },
  'GET /api/statements/:id/rows': {
    summary: "A page of rows. Each value is the server's own text, and binary data is hexadecimal",
    access: 'user',
    params,
    query: z.strictObject({ offset: z.coerce.number().int().min(0).default(0), limit: limit(500, 10_000) }),
    response: z.object({
      rows: z.array(z.array(z.string().nullable())),
      next_offset: z.number().nullable().describe('Null after the last stored row'),
    }),
  },
  'GET /api/statements/:id/csv': {
    summary: 'The stored rows of a statement that succeeded, as a CSV file',
    access: 'user',
    params,
    response: z.string(),
  },
  'POST /api/statements/:id/cancel': { summary: 'Cancel a statement', access: 'user', params, response: Statement },
  'DELETE /api/statements/:id': {
    summary: 'Cancel a statement if it runs, and drop its rows',
    access: 'user',
    params,
    response: Nothing,
  },
} as const satisfies Routes;
