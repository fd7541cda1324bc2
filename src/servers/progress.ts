import { covers, type Position } from './position.js';

/** The longest lag that may be allowed. */
const KEPT_MS = 600_000;

interface Sample {
  at: number;
  readonly position: Position;
}

/** Where the primary stood at each check. It turns a replica's position into a time, with no clock but the gateway's. */
export class Progress {
  private samples: Sample[] = [];

  /** `at`: when the primary was asked, so the position has all that was committed before. */
  add(at: number, position: Position): void {
    const last = this.samples.at(-1);
    if (last && covers(last.position, position) && covers(position, last.position)) last.at = at;
    else this.samples.push({ at, position });
    while ((this.samples[0]?.at ?? at) < at - KEPT_MS) this.samples.shift();
  }

  /** The latest moment of which a replica has all the commits. */
  reachedBy(position: Position | undefined): number {
    const sample = position && this.samples.findLast((each) => covers(position, each.position));
    return sample?.at ?? Number.NEGATIVE_INFINITY;
  }

  clear(): void {
    this.samples = [];
  }
}
