import type { Target } from './site.js';

let moment = 0;

/** Orders acknowledgements and the statements that must follow them: what is owed later has a greater mark. */
export function currentMark(): number {
  return moment;
}

/** A row with amounts that have not reached it. */
export interface Due extends Target {
  /** The marks of its oldest and newest amounts. The oldest may be given too low. */
  first: number;
  last: number;
  /** A write of it has waited for a lock in vain. */
  isStalled: boolean;
  count: (() => void) | undefined;
}

/** The amounts up to a mark, of one row or of all. */
export interface Demand {
  readonly rowId: string | undefined;
  readonly mark: number;
}

/** The rows that a store owes amounts to. */
export class Dues {
  private readonly rows = new Map<string, Due>();

  get size(): number {
    return this.rows.size;
  }

  has(rowId: string): boolean {
    return this.rows.has(rowId);
  }

  add({ id, key }: Target, count: Due['count']): Due {
    const last = ++moment;
    let due = this.rows.get(id);
    if (!due) {
      due = { id, key, first: last, last, isStalled: false, count };
      this.rows.set(id, due);
    }
    due.last = last;
    due.count = count ?? due.count;
    return due;
  }

  /** Its amounts up to the mark are no longer owed. */
  settle(due: Due, mark: number): void {
    due.isStalled = false;
    if (due.last <= mark) this.rows.delete(due.id);
    else due.first = Math.max(due.first, mark + 1);
  }

  *matching({ rowId, mark }: Demand): Generator<Due> {
    for (const due of rowId === undefined ? this.rows.values() : [this.rows.get(rowId)]) {
      if (due && due.first <= mark) yield due;
    }
  }
}
