import type { Lineage, Sighting } from './probe.js';

/** Promoting a replica and then stopping the old primary takes less. A server that took longer has gone its own way. */
export const RIVALRY_MS = 60_000;

/** Who the primary is. It is stored, and passed between gateways. */
export interface Reign {
  readonly primary: string;
  /** Counts the changes of primary. */
  readonly term: number;
  /** Servers that lack some of the primary's writes, or have others. Each is barred until it is seen to be a replica. */
  readonly barred: readonly string[];
  /** The primary's, as last seen. */
  readonly lineage?: Lineage | undefined;
}

/** By address. Undefined for a server that is down. */
export type Sightings = ReadonlyMap<string, Sighting | undefined>;

/**
 * Decides which server takes the writes. It promotes nothing.
 * - A primary that takes writes is never left.
 * - Its successor is the only other server that takes writes, has no source, is not barred and descends from it.
 */
export class Succession {
  private readonly leadingSince = new Map<string, number>();

  constructor(public reign: Reign) {}

  hasPrimary(sightings: Sightings): boolean {
    const { primary, barred } = this.reign;
    return sightings.get(primary)?.isWritable === true && !barred.includes(primary);
  }

  review(sightings: Sightings, now: number): void {
    const leaders = this.leaders(sightings);
    const hasPrimary = this.hasPrimary(sightings);
    for (const address of this.leadingSince.keys()) {
      if (!hasPrimary || !leaders.includes(address)) this.leadingSince.delete(address);
    }
    for (const address of hasPrimary ? leaders : [])
      this.leadingSince.set(address, this.leadingSince.get(address) ?? now);
    const rivals = [...this.leadingSince].flatMap(([address, since]) => (now - since >= RIVALRY_MS ? address : []));
    const barred = [...new Set([...this.reign.barred, ...rivals])].filter((each) => !sightings.get(each)?.hasSource);
    const lineage = hasPrimary ? sightings.get(this.reign.primary)?.lineage : this.reign.lineage;
    this.reign = { ...this.reign, barred, lineage };
    const [heir, another] = hasPrimary ? [] : this.heirs(sightings, 0);
    if (heir !== undefined && another === undefined) this.crown(heir, sightings);
  }

  /** For a gateway that was not watching: an old primary that has come back is on an earlier timeline. */
  catchUp(sightings: Sightings): void {
    const lineage = sightings.get(this.reign.primary)?.lineage ?? this.reign.lineage;
    if (!lineage) return;
    this.reign = { ...this.reign, lineage };
    const timelineOf = (address: string): number => sightings.get(address)?.lineage?.timeline ?? 0;
    const [latest, next] = this.heirs(sightings, 1).sort((one, other) => timelineOf(other) - timelineOf(one));
    if (latest !== undefined && (next === undefined || timelineOf(next) < timelineOf(latest)))
      this.crown(latest, sightings);
  }

  crown(heir: string, sightings: Sightings): void {
    const { primary, term, barred } = this.reign;
    const behind = sightings.get(primary)?.hasSource ? barred : [...barred, primary];
    this.leadingSince.clear();
    this.reign = {
      primary: heir,
      term: term + 1,
      barred: [...new Set(behind)].filter((address) => address !== heir),
      lineage: sightings.get(heir)?.lineage,
    };
  }

  /** The other servers that act as primaries. */
  private leaders(sightings: Sightings): string[] {
    return [...sightings].flatMap(([address, seen]) => (address !== this.reign.primary && leads(seen) ? address : []));
  }

  private heirs(sightings: Sightings, promotions: number): string[] {
    const { barred, lineage } = this.reign;
    return this.leaders(sightings).filter((address) => {
      const its = sightings.get(address)?.lineage;
      const descends = !lineage || (its?.cluster === lineage.cluster && its.timeline >= lineage.timeline + promotions);
      return descends && !barred.includes(address);
    });
  }
}

function leads(sighting: Sighting | undefined): boolean {
  return sighting?.isWritable === true && !sighting.hasSource;
}
