import type { RowPlan } from '../statement/rows/plan.js';

/** The row that one execution names. */
export interface RowAccess {
  readonly plan: RowPlan;
  /** The key's values as text. Undefined if one of them cannot be read with certainty. */
  readonly key: readonly string[] | undefined;
  /** Each of them that can be read, for display. */
  readonly labels: readonly (string | undefined)[];
  /** No other spelling of this key names the row. Another key of the table may: compare `plan.keyId`. */
  readonly isCanonical: boolean;
  /** Equal ids mean the same row, within a database. One row may have several. */
  readonly id: string;
}

/** The amounts of one increment that may be summed with others. */
export interface Amounts {
  /** For each counter, in units of its last digit. */
  readonly deltas: readonly bigint[];
  /** For each counter, the digits after the point. */
  readonly scales: readonly number[];
  /** For each guard, in its counter's units. */
  readonly bounds: readonly bigint[];
  /** Equal for increments that differ only in deltas of the same signs, bounds and stamps. */
  readonly group: string;
}
