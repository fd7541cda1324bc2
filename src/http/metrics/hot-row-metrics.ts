import { counter, type Family, gauge, perWarehouse } from './families.js';

// A row's key is a value of a statement, so nothing here is by row.
export const HOT_ROW_METRICS: readonly Family[] = [
  gauge(
    'lock_waits',
    'Transactions that waited for a lock at the last check.',
    perWarehouse((name, { hotRows }) => hotRows.locks.waiting(name)),
  ),
  counter(
    'hot_row_statements_total',
    'Increments, and statements that began a transaction by locking one row.',
    perWarehouse((name, { hotRows }) => hotRows.rows.totalsOf(name).statements),
  ),
  counter(
    'hot_row_updates_total',
    'Statements that the server got for them.',
    perWarehouse((name, { hotRows }) => hotRows.rows.totalsOf(name).updates),
  ),
  gauge(
    'hot_row_waiting',
    'Statements that the gateway holds for a hot row.',
    perWarehouse((name, { hotRows }) =>
      hotRows.rows.activity().reduce((sum, row) => sum + (row.warehouse === name ? row.waiting : 0), 0),
    ),
  ),
];
