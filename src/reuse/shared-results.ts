import type { Ticket } from '../admission/ticket.js';
import type { LiveConfig } from '../config/config.js';
import type { SharedResult } from './shared-result.js';

/** What all shared results together may hold in memory. */
const MOST_BYTES = 256 * 1024 * 1024;

/** How an execution that others waited for has ended for them. */
export const ENDINGS = ['shared', 'too_large', 'slow_reader', 'given_up'] as const;
export type Ending = (typeof ENDINGS)[number];

/** One of the equal reads that wait in a queue. */
export interface Seat {
  readonly ticket: Ticket;
  readonly wake: () => void;
  /** Set when another of them has got a slot. */
  result: SharedResult | undefined;
}

/** The reads that wait together, over all clients, and the memory that their results hold. */
export class SharedResults {
  heldBytes = 0;
  private readonly parties = new Map<string, Set<Seat>>();
  private readonly endings = new Map<string, number>();

  constructor(readonly config: LiveConfig) {}

  get hasRoom(): boolean {
    return this.heldBytes < MOST_BYTES;
  }

  join(key: string, seat: Seat): void {
    this.parties.set(key, (this.parties.get(key) ?? new Set<Seat>()).add(seat));
  }

  leave(key: string, seat: Seat): void {
    const party = this.parties.get(key);
    if (party?.delete(seat) && party.size === 0) this.parties.delete(key);
  }

  hasCompany(key: string): boolean {
    return (this.parties.get(key)?.size ?? 0) > 1;
  }

  /** Takes all who wait under the key, the newest first. Whoever asks later waits for a later execution. */
  close(key: string): Seat[] {
    const seats = [...(this.parties.get(key) ?? [])];
    this.parties.delete(key);
    return seats.filter(({ ticket }) => ticket.state === 'waiting' || ticket.state === 'running').reverse();
  }

  count(warehouse: string, ending: Ending): void {
    this.endings.set(`${ending} ${warehouse}`, this.total(warehouse, ending) + 1);
  }

  total(warehouse: string, ending: Ending): number {
    return this.endings.get(`${ending} ${warehouse}`) ?? 0;
  }
}
