import { OUTCOMES } from '../../maintenance/runs.js';
import { counter, type Family, type Value } from './families.js';

export const MAINTENANCE_METRICS: readonly Family[] = [
  counter('maintenance_runs_total', 'Runs of auto-vacuum, by how they ended.', ({ sources: { config, maintenance } }) =>
    [...config().warehouses.keys()].flatMap((warehouse) =>
      OUTCOMES.map((outcome): Value => [{ warehouse, outcome }, maintenance.runs.total(warehouse, outcome)]),
    ),
  ),
];
