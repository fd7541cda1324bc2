import type { GatewayError } from '../errors.js';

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

/** Told about a ticket that had to wait. It is never called from inside `request`. */
export interface Applicant {
  /** The ticket is now `running` or `refused`. */
  onDecided(ticket: Ticket): void;
  /** Called once, after five seconds of waiting. */
  onStillWaiting(message: string): void;
}

export interface Ticket {
  readonly placement: Placement;
  readonly state: 'waiting' | 'running' | 'refused' | 'released';
  /** Set when refused. */
  readonly error: GatewayError | undefined;
  /** Zero unless it had to wait. */
  readonly waitedMs: number;
  /** Frees the slot or leaves the queue. It is safe to call twice, and the applicant hears no more. */
  release(): void;
}
