import type { Handlers } from '../handler.js';
import { describeApi } from '../openapi.js';
import { CHANGE_HANDLERS } from './changes.js';
import { CLUSTER_HANDLERS } from './cluster.js';
import { EXPLAIN_HANDLERS } from './explain.js';
import { HOT_ROW_HANDLERS } from './hot-rows.js';
import { MAINTENANCE_HANDLERS } from './maintenance.js';
import { OVERVIEW_HANDLERS } from './overview.js';
import { PROPERTY_HANDLERS } from './properties.js';
import { QUERY_HANDLERS } from './queries.js';
import { QUEUE_HANDLERS } from './queues.js';
import { SESSION_HANDLERS } from './session.js';
import { STATEMENT_HANDLERS } from './statements.js';

export const HANDLERS: Handlers = {
  ...SESSION_HANDLERS,
  ...OVERVIEW_HANDLERS,
  ...QUEUE_HANDLERS,
  ...CHANGE_HANDLERS,
  ...EXPLAIN_HANDLERS,
  ...QUERY_HANDLERS,
  ...HOT_ROW_HANDLERS,
  ...MAINTENANCE_HANDLERS,
  ...CLUSTER_HANDLERS,
  ...STATEMENT_HANDLERS,
  ...PROPERTY_HANDLERS,
  'GET /api/openapi.json': ({ sources }) => describeApi(sources.version),
};
