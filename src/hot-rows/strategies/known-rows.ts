import { Headroom } from './headroom.js';
import type { Target } from './site.js';

/** How long a row is taken to exist, and a user to have the right to change it, after the server has shown both. */
export const TRUST_MS = 5000;
const MAX_ROWS = 10_000;
const MAX_PERMITS = 256;

/** How a statement names a row. */
export interface RowName {
  /** Its `RowAccess.id`. */
  readonly id: string;
  /** The row's `Target.id`, if the statement's own text settles it. */
  readonly targetId: string | undefined;
}

export interface Deltas {
  readonly columns: readonly string[];
  readonly deltas: readonly bigint[];
}

/** A statement on its way to the table itself, until its transaction ends. Without `sum`, it may do anything. */
export interface Claim {
  readonly row: RowName | undefined;
  readonly sum: Deltas | undefined;
}

/** What the server has lately shown about one row, under one name. */
export class KnownRow {
  readonly expiresAt = performance.now() + TRUST_MS;
  /** The accounts and statements that have changed it. */
  readonly permits = new Set<string>();
  /** Settles once `target` is set, or never will be. */
  look: Promise<void> | undefined;
  target: Target | undefined;
  private readonly rooms = new Map<string, Headroom>();

  constructor(readonly name: RowName) {}

  permit(permit: string): void {
    if (this.permits.size < MAX_PERMITS) this.permits.add(permit);
  }

  roomOf(column: string): Headroom {
    let room = this.rooms.get(column);
    if (!room) {
      room = new Headroom();
      this.rooms.set(column, room);
    }
    return room;
  }

  /** Whether all of it fits. */
  take({ columns, deltas }: Deltas): boolean {
    let fits = true;
    for (let at = 0; at < columns.length; at++) {
      fits = this.roomOf(columns[at] as string).take(deltas[at] as bigint) && fits;
    }
    return fits;
  }
}

/** The rows of one table that may be answered early. A write that could change the answer makes it forget them. */
export class KnownRows {
  /** The oldest first. A name that settles no target may stand for any row, so those are kept apart. */
  private readonly settled = new Map<string, KnownRow>();
  private readonly loose = new Map<string, KnownRow>();
  private readonly sums = new Set<Claim>();
  /** The open writes of each settled name. The empty name stands for all others. */
  private readonly writes = new Map<string, number>();

  find({ id, targetId }: RowName): KnownRow | undefined {
    const known = (targetId === undefined ? this.loose : this.settled).get(id);
    return known && known.expiresAt > performance.now() ? known : undefined;
  }

  /** Undefined while the row may be being written, since what an increment shows then need not last. */
  enter(name: RowName): KnownRow | undefined {
    const { writes } = this;
    const { id, targetId } = name;
    if (writes.size > 0 && (targetId === undefined || writes.has('') || writes.has(id))) return undefined;
    let known = this.find(name);
    if (known) return known;
    const rows = targetId === undefined ? this.loose : this.settled;
    known = new KnownRow(name);
    rows.delete(id);
    rows.set(id, known);
    if (rows.size > MAX_ROWS) rows.delete(rows.keys().next().value as string);
    return known;
  }

  /** Without a name: all rows. */
  forget(name?: RowName): void {
    this.loose.clear();
    if (name?.targetId === undefined) this.settled.clear();
    else this.settled.delete(name.id);
  }

  drop({ id, targetId }: RowName): void {
    (targetId === undefined ? this.loose : this.settled).delete(id);
  }

  open(claim: Claim): void {
    if (claim.sum) this.sums.add(claim);
    else {
      this.countWrite(claim, 1);
      this.forget(claim.row);
    }
  }

  close(claim: Claim): void {
    if (claim.sum) this.sums.delete(claim);
    else this.countWrite(claim, -1);
  }

  /** Increments that are under way may be missing from a value that is read now. */
  takeOpenSums(known: KnownRow): void {
    for (const { row, sum } of this.sums) if (sum && row?.id === known.name.id) known.take(sum);
  }

  private countWrite({ row }: Claim, step: number): void {
    const id = row?.targetId === undefined ? '' : row.id;
    const count = (this.writes.get(id) ?? 0) + step;
    if (count > 0) this.writes.set(id, count);
    else this.writes.delete(id);
  }
}
