import type { Contest, Share } from './scheduler.js';

/** A queue that once ran a very long statement does not pay for it for longer than this. */
const STARVING_MS = 10_000;

/**
 * Each queue gets the whole slots of its share at once. The slots that do not divide go to the queue that has had the
 * least slot time for its weight, as in start-time fair queueing.
 */
export function byWeight({ shares, freeSlots, now }: Contest): Share {
  let slots = freeSlots;
  let weights = 0;
  for (const share of shares) {
    slots += share.running;
    weights += share.weight;
  }
  let owed: Share | undefined;
  let leastServed: Share | undefined;
  for (const share of shares) {
    const { running, weight, service } = share;
    const due = (slots * weight) / weights;
    if (running >= due) continue;
    if (share.passedOver >= weights / weight && now - share.waitingSince >= STARVING_MS) return share;
    if (running + 1 <= due && (!owed || running / weight < owed.running / owed.weight)) owed = share;
    if (!leastServed || service < leastServed.service) leastServed = share;
  }
  return owed ?? (leastServed as Share);
}

export function heaviestFirst({ shares }: Contest): Share {
  return [...shares].reduce((best, share) => (share.weight > best.weight ? share : best));
}
