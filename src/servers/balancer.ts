import { LRUCache } from 'lru-cache';

/** A table's replica keeps its reads until it runs this many more than the least busy one. */
const AFFINITY_SLACK = 4;
const MOST_TABLES = 10_000;

export interface Candidate {
  readonly address: string;
  readonly runningReads: number;
}

/** A table, its replica, and when it got that one, by the wall clock. */
export type Assignment = readonly [table: string, address: string, at: number];

/** Chooses among the replicas that may take a read. */
export class Balancer {
  private readonly homes = new LRUCache<string, Assignment>({ max: MOST_TABLES });

  constructor(private readonly random: () => number = Math.random) {}

  /** `table`: the one whose replica is preferred, if any is to be. */
  choose<Server extends Candidate>(fit: readonly Server[], sampled: number, table?: string): Server | undefined {
    const rest = [...fit];
    let best: Server | undefined;
    for (let drawn = 0; drawn < sampled && rest.length > 0; drawn++) {
      const [server] = rest.splice(Math.floor(this.random() * rest.length), 1) as [Server];
      if (!best || server.runningReads < best.runningReads) best = server;
    }
    if (!best || table === undefined) return best;
    const address = this.homes.get(table)?.[1];
    const home = fit.find((server) => server.address === address);
    if (home) return home.runningReads < best.runningReads + AFFINITY_SLACK ? home : best;
    this.homes.set(table, [table, best.address, Date.now()]);
    return best;
  }

  assignedSince(time: number): Assignment[] {
    return [...this.homes.values()].filter(([, , at]) => at >= time);
  }

  /** The later assignment wins, and of two at once the same on every gateway. */
  merge(assignments: readonly Assignment[]): void {
    for (const theirs of assignments) {
      const [table, address, at] = theirs;
      const ours = this.homes.peek(table);
      if (!ours || at > ours[2] || (at === ours[2] && address > ours[1])) this.homes.set(table, theirs);
    }
  }
}
