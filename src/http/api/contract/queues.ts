import { z } from 'zod';
import { Digest, Name, type Routes, Sql, Unicode } from './common.js';

const PropertyValue = z.union([z.number(), z.string(), z.boolean()]);

export const Classifier = z.object({
  name: z.string(),
  priority: z.number(),
  conditions: z.record(z.string(), z.array(z.string())),
});
export type Classifier = z.infer<typeof Classifier>;

export const QueueLoad = z.object({
  warehouse: z.string(),
  name: z.string(),
  max_concurrency: z.number().describe('The limit of the moment, or -1 for none'),
  max_queue_size: z.number().describe('-1 for no limit'),
  running: z.number(),
  waiting: z.number(),
  longest_wait_ms: z.number(),
});
export type QueueLoad = z.infer<typeof QueueLoad>;

export const Queue = QueueLoad.extend({
  properties: z.record(z.string(), PropertyValue).describe('Those that are set'),
  classifiers: z.array(Classifier),
  totals: z
    .object({
      admitted: z.number(),
      queued: z.number(),
      refused: z.number().describe('Queue full, rate exceeded, waited too long, cleared, or refused as big'),
      killed: z.number(),
      rerun: z.number(),
      calls: z.number(),
      errors: z.number(),
      p50_ms: z.number().nullable(),
      p95_ms: z.number().nullable(),
      p99_ms: z.number().nullable(),
    })
    .describe('Since the gateway started'),
});
export type Queue = z.infer<typeof Queue>;

export const Call = z.strictObject({
  procedure: Name.describe('Such as hg_set_query_queue_property'),
  arguments: z
    .array(z.union([Unicode.max(4096), z.number(), z.boolean()]))
    .max(8)
    .describe('As in SQL, without the optional warehouse in front'),
});
export type Call = z.infer<typeof Call>;

export const Changes = z.object({
  calls: z.array(z.object({ sql: z.string().describe('The CALL statement'), notices: z.array(z.string()) })),
});
export type Changes = z.infer<typeof Changes>;

/** What every change takes. */
export const CHANGE = {
  warehouse: Name.optional().describe("Default: the session's"),
  preview: z.boolean().default(false).describe('Return the CALL statements without running them'),
};

export const Verdict = z.object({
  queue: z.string().nullable().describe('Null when the statement skips the queues'),
  classifier: z.string().nullable(),
  priority: z.number().nullable(),
  matched: z.boolean(),
  chosen: z.boolean(),
  reason: z.string(),
  computing_resource: z.string().nullable(),
  treatment: z.string().nullable(),
});
export type Verdict = z.infer<typeof Verdict>;

export const QUEUE_ROUTES = {
  'GET /api/queues': {
    summary: 'Queues with their properties, classifiers and counts',
    access: 'user',
    query: z.strictObject({ warehouse: Name.optional() }),
    response: z.object({
      queues: z.array(Queue),
      property_defaults: z.record(z.string(), PropertyValue).describe('Every property of a queue itself'),
      engine_properties: z
        .array(z.object({ name: z.string(), expects: z.string() }))
        .describe('Those that a queue may set for its statements'),
      conditions: z.array(z.object({ name: z.string(), expects: z.string() })).describe('Every classifier condition'),
    }),
  },
  'POST /api/calls': {
    summary: 'Call procedures in order. After a failure, the calls before it stay in force',
    access: 'admin',
    body: z.strictObject({ ...CHANGE, calls: z.array(Call).min(1).max(100) }),
    response: Changes,
  },
  'PUT /api/digests/:digest/queue': {
    summary: 'Send a digest to a queue, which is created if it is new, and take it out of any other',
    access: 'admin',
    params: z.object({ digest: Digest }),
    body: z.strictObject({
      ...CHANGE,
      queue: Name,
      max_concurrency: z.number().int().min(-1).optional(),
      max_queue_size: z.number().int().min(-1).optional(),
    }),
    response: Changes,
  },
  'POST /api/explain': {
    summary: 'Where a statement would land, and why. It is not run',
    access: 'user',
    body: z.strictObject({
      sql: Sql,
      warehouse: Name.optional().describe("Default: the session's. The account must be valid there too"),
      database: Name.optional(),
      user: Name.optional().describe('Classify it as if this user had sent it'),
      application_name: z.string().max(256).optional(),
    }),
    response: z.object({
      warehouse: z.string(),
      digest: z.string(),
      verdicts: z.array(Verdict).describe('In the order in which classifiers are tried. Exactly one is chosen'),
    }),
  },
} as const satisfies Routes;
