import type { Holding } from './roster.js';

export type Wish = Pick<Holding, 'wants' | 'waitingSince'>;

/** A gateway's place among those that were last known. */
export interface Place {
  readonly rank: number;
  readonly size: number;
}

/**
 * Divides a limit evenly, but gives nobody more than it wants. What does not divide goes to those whose waiters came
 * first, so gateways take turns at a limit that is smaller than their number. The answer is in the order of `wishes`.
 */
export function divide(limit: number, wishes: readonly Wish[]): number[] {
  const sinceOf = ({ waitingSince }: Wish): number => waitingSince ?? Number.MAX_SAFE_INTEGER;
  const parts = wishes.map((wish) => ({ wish, slots: 0 }));
  let unsatisfied = parts.toSorted((one, other) => sinceOf(one.wish) - sinceOf(other.wish));
  let left = limit;
  while (left > 0) {
    unsatisfied = unsatisfied.filter(({ wish, slots }) => slots < wish.wants);
    if (unsatisfied.length === 0) break;
    const each = Math.max(1, Math.floor(left / unsatisfied.length));
    for (const part of unsatisfied) {
      const given = Math.min(each, left, part.wish.wants - part.slots);
      part.slots += given;
      left -= given;
    }
  }
  return parts.map(({ slots }) => slots);
}

/** What a gateway uses without Redis. It is at least one slot, or the gateway would stop serving. */
export function shareOf(limit: number, { rank, size }: Place): number {
  return Math.min(limit, Math.max(1, Math.floor(limit / size) + Number(rank < limit % size)));
}
