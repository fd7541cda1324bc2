import type { GatewayError } from '../errors.js';
import type { MemoryAmount } from './memory-pool.js';

/** A client that has waited this long is told why. */
export const NOTICE_AFTER_MS = 5000;

/** What classifiers see of a client. A session makes a new object when one of these changes. */
export interface ClientFacts {
  readonly warehouse: string;
  readonly user: string;
  readonly database: string;
  readonly applicationName: string;
}

/** Where a statement belongs. */
export interface Placement {
  readonly warehouse: string;
  readonly queue: string;
  /** Undefined for `default_queue`. */
  readonly classifier: string | undefined;
}

/** What a queue must know of a statement besides its placement. */
export interface Demand {
  readonly user: string;
  readonly digest: string;
  /** Others may be waiting for a lock that the client holds. */
  readonly inTransaction: boolean;
  /** The client has a slot of this warehouse, through another queue. It runs one statement at a time, so needs no more. */
  readonly holdsSlot: boolean;
  /** It has waited its turn once, for a shared result that did not come. It goes first, even if the queue is full. */
  readonly returns?: boolean;
  /** Reserved together with the slot of the warehouse, so not by a client that holds one. */
  readonly memory?: MemoryAmount | undefined;
}

/** Told about a ticket that had to wait. It is never called from inside `request`. */
export interface Applicant {
  /** The ticket is now `running` or `refused`. */
  onDecided(ticket: Ticket): void;
  /** Called once, after `NOTICE_AFTER_MS` of waiting. */
  onStillWaiting(message: string): void;
}

export interface Ticket {
  readonly placement: Placement;
  readonly state: 'waiting' | 'running' | 'refused' | 'released';
  /** Set when refused. */
  readonly error: GatewayError | undefined;
  /** What the queue would have done, were it not a dry run. */
  readonly wouldHave: 'delayed' | 'refused' | undefined;
  /** Zero unless it had to wait. */
  readonly waitedMs: number;
  /** Frees the slot or leaves the queue. It is safe to call twice, and the applicant hears no more. */
  release(): void;
  /** The same, for a statement that another's slot serves. It counts as admitted. */
  passThrough(): void;
  /** Raises its reservation at once, if it holds a slot of the warehouse. Its client must not wait: see `Slots`. */
  reserve(bytes: number): void;
  /** Gives its slot of the warehouse, and its memory, to a running ticket of the same client that has none. */
  handOver(heir: Ticket): void;
}
