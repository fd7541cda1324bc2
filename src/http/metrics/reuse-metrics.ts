import { ENDINGS } from '../../reuse/shared-results.js';
import { counter, type Family, gauge, single, type Value } from './families.js';

export const REUSE_METRICS: readonly Family[] = [
  counter(
    'shared_executions_total',
    'Executions that equal reads waited for, by what came of them.',
    ({ sources: { config, sharedResults } }) =>
      [...config().warehouses.keys()].flatMap((warehouse) =>
        ENDINGS.map((outcome): Value => [{ warehouse, outcome }, sharedResults.total(warehouse, outcome)]),
      ),
  ),
  gauge(
    'shared_result_bytes',
    'Memory that shared results hold.',
    single(({ sources }) => sources.sharedResults.heldBytes),
  ),
];
