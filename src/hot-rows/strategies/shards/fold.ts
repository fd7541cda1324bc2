import type { TextRow } from '../../../statement/plan.js';
import type { StoredColumn } from '../definition.js';
import type { Site } from '../site.js';
import { type SideTable, WATERMARK } from './side-table.js';

type Assignments = (readonly [string, string])[];

/** The SQL that moves what one row's slots hold into the row. Whoever runs it holds that row's lock. */
export class Fold {
  constructor(
    private readonly site: Site,
    private readonly side: SideTable,
    private readonly key: readonly string[],
    private readonly stamps: readonly StoredColumn[] = side.stamps,
  ) {}

  /** Gives the rows that the other methods take. */
  read(condition = ''): string {
    const { site, side } = this;
    const { name, toSeconds } = site.dialect;
    const columns = [site.names(side.counters), ...this.stamps.map((column) => toSeconds(name(column.name), column))];
    return `SELECT slot, ${columns.join(', ')} FROM ${side.table} WHERE ${site.where(this.key)} ${condition}`;
  }

  /** Of the counters that have any. */
  amounts(slots: readonly TextRow[]): Map<string, bigint> {
    const sums = this.side.counters.map(({ name }, at): [string, bigint] => [
      name,
      slots.reduce((sum, slot) => sum + this.site.read(name, slot[1 + at] ?? '0'), 0n),
    ]);
    return new Map(sums.filter(([, units]) => units !== 0n));
  }

  /** Undefined if there is nothing to move. */
  move(slots: readonly TextRow[]): string | undefined {
    const { site, side, key } = this;
    const { main, watermark } = this.changes(slots);
    if (main.length === 0) return undefined;
    return site.dialect.changeBoth(
      { table: side.table, alias: 's', set: watermark, where: `${site.where(key, 's.')} AND s.slot = ${WATERMARK}` },
      { table: site.main, alias: 'm', set: main, where: site.where(key, 'm.') },
    );
  }

  /** Counts the amounts as folded without moving them. The watermark must be locked before the slots are read. */
  drop(slots: readonly TextRow[]): string[] {
    const set = this.changes(slots).watermark.map((each) => each.join(' = '));
    const where = `${this.site.where(this.key)} AND slot = ${WATERMARK}`;
    return set.length > 0 ? [`UPDATE ${this.side.table} s SET ${set.join(', ')} WHERE ${where}`] : [];
  }

  private changes(slots: readonly TextRow[]): { main: Assignments; watermark: Assignments } {
    const { site } = this;
    const main: Assignments = [];
    const watermark: Assignments = [];
    for (const [column, units] of this.amounts(slots)) {
      const name = site.dialect.name(column);
      main.push([name, `m.${name} + ${site.show(column, units)}`]);
      watermark.push([name, `s.${name} - ${site.show(column, units)}`]);
    }
    for (const [at, column] of this.stamps.entries()) {
      const seconds = newestUnfolded(slots, 1 + this.side.counters.length + at);
      if (seconds === undefined) continue;
      const name = site.dialect.name(column.name);
      const time = site.dialect.fromSeconds(seconds, column);
      main.push([name, `GREATEST(COALESCE(m.${name}, ${time}), ${time})`]);
      watermark.push([name, time]);
    }
    return { main, watermark };
  }
}

function newestUnfolded(slots: readonly TextRow[], at: number): string | undefined {
  const folded = slots.find(([slot]) => Number(slot) === WATERMARK)?.[at];
  let newest = folded ?? undefined;
  for (const slot of slots) {
    const seconds = slot[at] ?? '';
    if (/^\d+(?:\.\d+)?$/.test(seconds) && Number(seconds) > Number(newest ?? 0)) newest = seconds;
  }
  return newest === folded ? undefined : newest;
}
