import type { RowTable, TableColumn } from '../../statement/rows/table.js';

const BITS: ReadonlyMap<string, bigint> = new Map([
  ['tinyint', 8n],
  ['smallint', 16n],
  ['mediumint', 24n],
  ['int', 32n],
  ['integer', 32n],
  ['bigint', 64n],
]);

/** Keeps every sum within the 64 bits of a Redis integer. */
const MOST_ROOM = 2n ** 54n;

/** The least and the greatest value of a type, in units of its last digit. */
export function rangeOf({ kind, type, scale }: TableColumn): readonly [bigint, bigint] | undefined {
  const isUnsigned = type.includes('unsigned');
  const digits = /^(?:numeric|decimal)\((\d+)/.exec(type)?.[1];
  if (kind === 'decimal' && digits !== undefined && scale !== undefined && scale >= 0) {
    const most = 10n ** BigInt(digits) - 1n;
    return [isUnsigned ? 0n : -most, most];
  }
  const bits = kind === 'integer' ? BITS.get(/^\w*/.exec(type)?.[0] ?? '') : undefined;
  if (bits === undefined) return undefined;
  return isUnsigned ? [0n, 2n ** bits - 1n] : [-(2n ** (bits - 1n)), 2n ** (bits - 1n) - 1n];
}

/** How far one counter of one row may still move before an increment must ask the server. */
export class Headroom {
  private isGranted = false;
  private up = 0n;
  private down = 0n;

  /** The rest of the way to each limit is left for writers that the gateway does not see. */
  grant(table: RowTable, column: TableColumn, value: bigint, share: bigint): void {
    let [least, most] = rangeOf(column) ?? [value, value];
    // The catalog does not say on which side of zero such a check keeps the counter, but its value does.
    if (table.constraints.some(({ columns }) => columns.includes(column.name))) {
      if (value >= 0n) least = 0n;
      if (value <= 0n) most = 0n;
    }
    const part = (way: bigint): bigint => (way / share < MOST_ROOM ? way / share : MOST_ROOM);
    this.isGranted = true;
    this.up += part(most - value);
    this.down += part(value - least);
  }

  /** Whether it still fits. Amounts of opposite signs do not cancel, since they may be written in any order. */
  take(delta: bigint): boolean {
    if (delta >= 0n) this.up -= delta;
    else this.down += delta;
    return this.isGranted && (delta >= 0n ? this.up : this.down) >= 0n;
  }
}
