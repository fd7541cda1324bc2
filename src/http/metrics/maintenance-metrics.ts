import { OUTCOMES } from '../../maintenance/runs.js';
import { counter, type Family, perWarehouseBy } from './families.js';

export const MAINTENANCE_METRICS: readonly Family[] = [
  counter(
    'maintenance_runs_total',
    'Runs of auto-vacuum, by how they ended.',
    perWarehouseBy('outcome', OUTCOMES, (name, outcome, { maintenance }) => maintenance.runs.total(name, outcome)),
  ),
];
