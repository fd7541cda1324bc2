import type { Socket } from 'node:net';

/** A logged-in connection to a server. */
export interface ServerLink {
  /** Paused and idle, with nothing unread. */
  readonly stream: Socket;
  /** The server's id of the connection. */
  readonly pid: number;
  /** As the login's OK packet gave it. */
  readonly status: number;
  /** Runs KILL QUERY from another connection of the same account. It never rejects. False: its fate is not known. */
  cancel(): Promise<boolean>;
}
