import { limitsOf, type OutputLimits } from './output-limits.js';

/** What the two buffer sizes may add for all the slow clients of this process. */
const MOST_GRANTED_BYTES = 1024 ** 3;
let grantedBytes = 0;

/** One backlog's memory. When too many have theirs, it gets what it would with neither size set. */
export class MemoryGrant {
  readonly limits: OutputLimits;
  private bytes: number;

  constructor(wanted: OutputLimits) {
    const plain = limitsOf({ 'experimental.spill-enabled': wanted.spills });
    const extra = Math.max(0, sizeOf(wanted) - sizeOf(plain));
    const fits = extra === 0 || grantedBytes === 0 || grantedBytes + extra <= MOST_GRANTED_BYTES;
    this.limits = fits ? wanted : plain;
    this.bytes = fits ? extra : 0;
    grantedBytes += this.bytes;
  }

  release(): void {
    grantedBytes -= this.bytes;
    this.bytes = 0;
  }
}

function sizeOf({ memoryBytes, readAheadBytes }: OutputLimits): number {
  return memoryBytes + readAheadBytes;
}
