import { ENDINGS } from '../../reuse/shared-results.js';
import { counter, type Family, gauge, perWarehouseBy, single } from './families.js';

export const REUSE_METRICS: readonly Family[] = [
  counter(
    'shared_executions_total',
    'Executions that equal reads waited for, by what came of them.',
    perWarehouseBy('outcome', ENDINGS, (name, outcome, { sharedResults }) => sharedResults.total(name, outcome)),
  ),
  gauge(
    'shared_result_bytes',
    'Memory that shared results hold.',
    single(({ sources }) => sources.sharedResults.heldBytes),
  ),
];
