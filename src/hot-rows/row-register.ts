import type { RowAccess } from './access.js';
import type { RowActivity } from './activity.js';
import { type Place, RowRecord } from './row-record.js';
import type { RowCounts } from './strategies/strategy.js';

/** When there are this many, all but the busiest are forgotten. */
const MAX_ROWS = 2048;
const KEPT_ROWS = 512;

/** The busiest rows, in bounded memory. */
export class RowRegister implements RowCounts {
  private records = new Map<string, RowRecord>();
  private limit = MAX_ROWS;

  recordOf(place: Place, row: RowAccess): RowRecord {
    const id = idOf(place, row.id);
    let record = this.records.get(id);
    if (record === undefined) {
      if (this.records.size >= this.limit) this.forgetQuietRows();
      record = new RowRecord(place, row);
      this.records.set(id, record);
    }
    return record;
  }

  countUpdate(place: Place, rowId: string): void {
    const record = this.records.get(idOf(place, rowId));
    if (record) record.updates++;
  }

  /** The busiest first. */
  activity(): RowActivity[] {
    const now = performance.now();
    return [...this.records.values()]
      .map((record) => ({ record, heat: record.heat(now) }))
      .sort((one, other) => other.heat - one.heat)
      .filter(({ record }, rank) => rank < KEPT_ROWS || record.waiters > 0)
      .map(({ record }) => record.activity(now));
  }

  private forgetQuietRows(): void {
    const now = performance.now();
    const heats = Float64Array.from(this.records.values(), (record) => record.heat(now));
    const bar = heats.toSorted()[heats.length - KEPT_ROWS] as number;
    const kept = new Map<string, RowRecord>();
    let index = 0;
    for (const [id, record] of this.records) {
      if ((heats[index++] as number) > bar || record.waiters > 0) kept.set(id, record);
    }
    this.records = kept;
    this.limit = kept.size + MAX_ROWS - KEPT_ROWS;
  }
}

function idOf({ warehouse, database }: Place, rowId: string): string {
  return `${warehouse}\0${database}\0${rowId}`;
}
