import { targetOf } from '../site.js';
import { addParcel, type Parcel } from './parcel.js';

/** The parcels that a ledger has recorded and the server does not have yet. */
export class Pending {
  count = 0;
  /** By row, the oldest first. */
  private readonly rows = new Map<string, readonly Parcel[]>();

  of(rowId: string): readonly Parcel[] {
    return this.rows.get(rowId) ?? [];
  }

  *all(): Generator<Parcel> {
    for (const parcels of this.rows.values()) yield* parcels;
  }

  add(parcel: Parcel): void {
    const { id } = targetOf(parcel.key);
    const parcels = this.of(id);
    const same = parcels.findLast(({ epoch, batch }) => batch === parcel.batch && epoch === parcel.epoch);
    if (same) addParcel(same, parcel);
    else this.replace(id, [...parcels, parcel]);
  }

  remove(rowId: string, parcels: readonly Parcel[]): void {
    const gone = new Set(parcels);
    this.replace(
      rowId,
      this.of(rowId).filter((parcel) => !gone.has(parcel)),
    );
  }

  private replace(rowId: string, parcels: readonly Parcel[]): void {
    this.count += parcels.length - this.of(rowId).length;
    if (parcels.length > 0) this.rows.set(rowId, parcels);
    else this.rows.delete(rowId);
  }
}
