import type { Socket } from 'node:net';
import type { Collation } from './login/collations.js';

/** A logged-in connection to a server. */
export interface ServerLink {
  /** Paused and idle, with nothing unread. */
  readonly stream: Socket;
  /** The server's id of the connection. */
  readonly pid: number;
  readonly status: number;
  /** The server has no `init_connect`, whose effects a reset would undo. */
  readonly isResettable: boolean;
  /** The server's, by id. */
  readonly collations: ReadonlyMap<number, Collation>;
  /** Runs KILL QUERY from another connection of the same account. It never rejects. False: its fate is not known. */
  cancel(): Promise<boolean>;
}
