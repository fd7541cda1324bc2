// The console imports its types from here, so this folder imports nothing that needs Node.js.
import { z } from 'zod';
import { CLUSTER_ROUTES } from './cluster.js';
import type { Routes } from './common.js';
import { HOT_ROW_ROUTES } from './hot-rows.js';
import { MAINTENANCE_ROUTES } from './maintenance.js';
import { OVERVIEW_ROUTES } from './overview.js';
import { PROPERTY_ROUTES } from './properties.js';
import { QUERY_ROUTES } from './queries.js';
import { QUEUE_ROUTES } from './queues.js';
import { SESSION_ROUTES } from './session.js';
import { STATEMENT_ROUTES } from './statements.js';

export type * from './cluster.js';
export type { Failure } from './common.js';
export type * from './hot-rows.js';
export type * from './maintenance.js';
export type * from './overview.js';
export type * from './properties.js';
export type * from './queries.js';
export type * from './queues.js';
export type * from './session.js';
export type * from './statements.js';

export const ROUTES = {
  ...SESSION_ROUTES,
  ...OVERVIEW_ROUTES,
  ...QUEUE_ROUTES,
  ...QUERY_ROUTES,
  ...HOT_ROW_ROUTES,
  ...MAINTENANCE_ROUTES,
  ...CLUSTER_ROUTES,
  ...STATEMENT_ROUTES,
  ...PROPERTY_ROUTES,
  'GET /api/openapi.json': { summary: 'This description', access: 'user', response: z.looseObject({}) },
} as const satisfies Routes;

export type RouteName = keyof typeof ROUTES;
type Part = 'params' | 'query' | 'body';
type Parts<Name extends RouteName> = Pick<(typeof ROUTES)[Name], Part & keyof (typeof ROUTES)[Name]>;

/** What a client sends: those of `params`, `query` and `body` that the route has. */
export type RequestOf<Name extends RouteName> = { [Key in keyof Parts<Name>]: z.input<Parts<Name>[Key]> };
/** The same once it is valid, with its defaults. */
export type InputOf<Name extends RouteName> = { [Key in keyof Parts<Name>]: z.output<Parts<Name>[Key]> };
export type ResponseOf<Name extends RouteName> = z.infer<(typeof ROUTES)[Name]['response']>;
