import type { Peers } from './peers.js';

/** A limit on running statements, and the part of it that this gateway may use. A gateway that works alone has it all. */
export class Allowance {
  limit = Number.POSITIVE_INFINITY;
  usable = Number.POSITIVE_INFINITY;

  constructor(private readonly peers: Peers | undefined) {}

  get isShared(): boolean {
    return isShared(this.limit, this.peers);
  }

  get isPartial(): boolean {
    return this.usable < this.limit;
  }

  set(limit: number): void {
    if (limit === this.limit) return;
    const leased = this.isShared ? this.usable : 0;
    this.limit = limit;
    this.allow(leased);
    this.peers?.onPressure();
  }

  allow(slots: number): void {
    this.usable = this.isShared ? Math.min(this.limit, slots) : this.limit;
  }
}

export function isShared(limit: number, peers: Peers | undefined): boolean {
  return peers !== undefined && limit > 0 && limit < Number.POSITIVE_INFINITY;
}
