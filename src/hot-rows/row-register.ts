import type { RowAccess } from './access.js';
import type { RowActivity } from './activity.js';
import { type Place, RowRecord } from './row-record.js';
import type { RowCounts } from './strategies/strategy.js';

/** When there are this many, all but the busiest are forgotten. */
const MAX_ROWS = 2048;
const KEPT_ROWS = 512;

type Totals = Pick<RowRecord, 'statements' | 'updates'>;

const NONE: Totals = { statements: 0, updates: 0 };

/** The busiest rows, in bounded memory. */
export class RowRegister implements RowCounts {
  private records = new Map<string, RowRecord>();
  private limit = MAX_ROWS;
  /** By warehouse. */
  private readonly forgotten = new Map<string, Totals>();

  recordOf(place: Place, row: RowAccess): RowRecord {
    const id = idOf(place, row.id);
    let record = this.records.get(id);
    if (record === undefined) {
      if (this.records.size >= this.limit) this.forgetQuietRows();
      record = new RowRecord(id, place, row);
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

  /** Since the start, over all rows. */
  totalsOf(warehouse: string): Totals {
    const totals = { ...(this.forgotten.get(warehouse) ?? NONE) };
    for (const record of this.records.values()) if (record.place.warehouse === warehouse) add(totals, record);
    return totals;
  }

  private forget(record: RowRecord): void {
    const { warehouse } = record.place;
    record.isForgotten = true;
    this.forgotten.set(warehouse, add(this.forgotten.get(warehouse) ?? { ...NONE }, record));
  }

  private forgetQuietRows(): void {
    const now = performance.now();
    const heats = Float64Array.from(this.records.values(), (record) => record.heat(now));
    const bar = heats.toSorted()[heats.length - KEPT_ROWS] as number;
    const kept = new Map<string, RowRecord>();
    let index = 0;
    for (const [id, record] of this.records) {
      if ((heats[index++] as number) > bar || record.isInUse) kept.set(id, record);
      else this.forget(record);
    }
    this.records = kept;
    this.limit = kept.size + MAX_ROWS - KEPT_ROWS;
  }
}

function idOf({ warehouse, database }: Place, rowId: string): string {
  return `${warehouse}\0${database}\0${rowId}`;
}

function add(totals: Totals, { statements, updates }: Totals): Totals {
  totals.statements += statements;
  totals.updates += updates;
  return totals;
}
