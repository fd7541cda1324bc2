import { type EngineValues, valueOrDefault } from '../config/engine-values.js';

/** What one query has spilled. Its files together stay under `experimental.query-max-spill-per-node`. */
export class SpillAccount {
  /** On disk now. */
  bytes = 0;
  writtenBytes = 0;
  files = 0;
  readonly mostBytes: number;

  constructor(values: EngineValues) {
    this.mostBytes = valueOrDefault(values, 'experimental.query-max-spill-per-node');
  }
}
