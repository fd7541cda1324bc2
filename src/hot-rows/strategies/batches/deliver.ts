import type { Connection } from '../../../own-connections/connection.js';
import { checkRow, type Site } from '../site.js';
import { stampSql } from '../stamp.js';
import type { Markers } from './markers.js';
import { addParcel, emptyParcel, nameOf, type Parcel } from './parcel.js';

/** Parcels of one row, the oldest first. */
export type Delivery = readonly [Parcel, ...Parcel[]];

/**
 * Adds to each row the parcels that it lacks, and marks them in the same transaction. The markers are read under the
 * row's lock, so an earlier attempt with an unknown outcome has ended by then. For each row, whether it now has all.
 */
export async function deliver(
  connection: Connection,
  { site, markers }: { readonly site: Site; readonly markers: Markers },
  deliveries: readonly Delivery[],
  waits: boolean,
): Promise<boolean[]> {
  const { begin } = site.dialect;
  const { columns } = site.definition;
  const counters = columns.filter(({ name }) => deliveries.flat().some(({ amounts }) => amounts.has(name)));
  const locks = deliveries.map(([{ key }]) => site.lock(key, counters, waits));
  const results = await connection.run([...begin, ...locks, markers.read(deliveries.flat())]);
  const isWritten = markers.judge(results.at(-1) ?? []);
  const written: Parcel[] = [];
  const updates: string[] = [];
  const outcomes = deliveries.map((delivery, at) => {
    const [row] = results[begin.length + at] ?? [];
    const lacking = delivery.filter((parcel) => !isWritten(parcel));
    if (lacking.length === 0) return true;
    if (!row && !waits) return false;
    const sum = emptyParcel(nameOf(delivery[0]));
    for (const parcel of lacking) addParcel(sum, parcel);
    checkRow(row, counters, sum.amounts.keys());
    written.push(...lacking);
    updates.push(...updatesOf(sum, site));
    return true;
  });
  // The COMMIT goes apart: a message that was held up in the network must not take effect after its markers are gone.
  if (written.length > 0) await connection.run([markers.mark(written), ...updates]);
  await connection.run(['COMMIT']);
  return outcomes;
}

/** One UPDATE, unless its timestamps came from sessions in several zones. */
function updatesOf({ key, amounts, stamps }: Parcel, site: Site): string[] {
  const { dialect } = site;
  const sums = [...amounts].map(([column, units]) => {
    const name = dialect.name(column);
    return `${name} = ${name} + ${site.show(column, units)}`;
  });
  const update = (set: readonly string[]): string =>
    `UPDATE ${site.main} SET ${set.join(', ')} WHERE ${site.where(key)}`;
  const all = [...stamps.values()];
  if (all.length === 0) return [update(sums)];
  return [...new Set(all.map(({ zone }) => zone))].flatMap((zone, at) => {
    const times = all.filter((stamp) => stamp.zone === zone);
    const set = times.map((stamp) => `${dialect.name(stamp.column)} = ${stampSql(stamp, dialect)}`);
    return [dialect.setZone(zone), update(at === 0 ? [...sums, ...set] : set)];
  });
}
