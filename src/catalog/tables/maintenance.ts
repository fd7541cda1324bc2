import { defineTable } from './table.js';

export const MAINTENANCE = defineTable({
  schema: 'sluice',
  name: 'maintenance',
  columns: {
    run_id: 'int32',
    warehouse_name: 'text',
    datname: 'text',
    schema_name: 'text',
    table_name: 'text',
    operation: 'text',
    reason: 'text',
    status: 'text',
    message: 'text',
    found_at: 'timestamptz',
    duration_ms: 'int64',
  },
  rows: ({ maintenance }, viewer) =>
    (viewer.isAdmin ? maintenance.runs.newestFirst() : []).map(({ chore, ...run }) => ({
      run_id: run.id,
      warehouse_name: run.warehouse,
      datname: chore.database,
      schema_name: chore.schema,
      table_name: chore.table,
      operation: chore.operation,
      reason: chore.reason,
      status: run.status,
      message: run.message,
      found_at: run.foundAt.toISOString(),
      duration_ms: run.durationMs,
    })),
});
