import type { Duplex } from 'node:stream';

/** A logged-in stream that speaks the server's side of the protocol: a socket, or an engine in this process. */
export interface ServerLink {
  /** Idle after its first ReadyForQuery, with nothing unread. */
  readonly stream: Duplex;
  readonly pid: number;
  /** The ParameterStatus values of the login, one character per byte. */
  readonly parameters: ReadonlyMap<string, string>;
  /** Settles, and never rejects, once the request can no longer hit a later statement. False: that is not known. */
  cancel(): Promise<boolean>;
}
