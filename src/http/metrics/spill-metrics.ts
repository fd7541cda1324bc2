import { SpillSpace } from '../../spill/space.js';
import { counter, type Family, gauge, single } from './families.js';

function ofSpace(value: (space: SpillSpace) => number): Family['values'] {
  return single(({ sources }) => value(SpillSpace.of(sources.config)));
}

export const SPILL_METRICS: readonly Family[] = [
  gauge(
    'spill_bytes',
    "Bytes in the gateway's own spill files.",
    ofSpace(({ bytes }) => bytes),
  ),
  gauge(
    'spill_files',
    "The gateway's own spill files.",
    ofSpace(({ files }) => files),
  ),
  counter(
    'spill_written_bytes_total',
    'Bytes written to them.',
    ofSpace(({ totals }) => totals.writtenBytes),
  ),
  counter(
    'spill_created_files_total',
    'Spill files made.',
    ofSpace(({ totals }) => totals.files),
  ),
  counter(
    'spill_failures_total',
    'Times that a quota or a disk refused a spill.',
    ofSpace(({ totals }) => totals.failures),
  ),
];
