import { valueOrDefault } from '../../../config/engine-values.js';
import type { Handlers } from '../handler.js';

export const MAINTENANCE_HANDLERS: Handlers<'GET /api/maintenance'> = {
  'GET /api/maintenance': ({ sources: { config, maintenance }, caller, query }) => ({
    enabled: valueOrDefault(config().engine, 'auto-vacuum.enabled'),
    interval_ms: valueOrDefault(config().engine, 'auto-vacuum.scan.interval'),
    runs: maintenance.runs
      .newestFirst()
      .filter(caller.within(query.warehouse))
      .slice(0, query.limit)
      .map(({ chore, ...run }) => ({
        id: run.id,
        warehouse: run.warehouse,
        database: chore.database ?? null,
        schema: chore.schema ?? null,
        table: chore.table ?? null,
        operation: chore.operation,
        reason: chore.reason,
        status: run.status,
        message: run.message ?? null,
        found_at: run.foundAt.toISOString(),
        duration_ms: run.durationMs ?? null,
      })),
  }),
};
