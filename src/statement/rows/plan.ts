import type { Guard, IncrementForm, RowForm, Slot } from './form.js';
import type { RowTable, TableColumn } from './table.js';

export interface PlannedValue {
  readonly column: TableColumn;
  readonly slot: Slot;
}

export interface PlannedGuard extends Guard {
  /** Its place in `counters`. */
  readonly counter: number;
}

export interface IncrementPlan {
  readonly form: IncrementForm;
  /** Each with its delta. */
  readonly counters: readonly PlannedValue[];
  readonly guards: readonly PlannedGuard[];
  /** The times that may differ among merged statements. `isStored` is false for those that only an insert would use. */
  readonly stamps: readonly (PlannedValue & { readonly isStored: boolean })[];
  /** The name of each column that RETURNING gives. */
  readonly returned: readonly string[] | undefined;
  /** Why it is never summed, as a clause. */
  readonly obstacle: string | undefined;
}

/** A statement that names one row by a key, or an increment that fails to. It is plain data. */
export interface RowPlan {
  readonly form: RowForm;
  readonly table: RowTable;
  /** Equal for one table and key, within a database. */
  readonly keyId: string;
  readonly key: readonly PlannedValue[];
  /** False for an increment whose equalities are no unique key. */
  readonly isUnique: boolean;
  /** The further columns of the key, which an upsert fills with the current date. */
  readonly datedColumns: readonly string[];
  /** It is an upsert that may meet its row by another key. */
  readonly isAmbiguous: boolean;
  readonly increment: IncrementPlan | undefined;
}
