import type { Socket } from 'node:net';
import type { PostgresBackend } from '../../config/config.js';
import type { ServerLink } from '../server-link.js';

/** A client that has been sent AuthenticationOk and nothing after it. */
export interface ClientLogin {
  /** Paused, with no listener of the login left on it but a harmless one for `error`. */
  readonly socket: Socket;
  /** Bytes that the client sent after its last login message. */
  readonly unread: Buffer;
  readonly address: string;
  readonly warehouse: string;
  readonly user: string;
  readonly database: string;
  readonly isAdmin: boolean;
  /** Start-up parameters and `options`, by lower-case name, one character per byte. */
  readonly settings: ReadonlyMap<string, string>;
  /** Changes with the account's password, attributes, memberships or role-level and database-level settings. */
  readonly fingerprint: string;
  /** Its server could not be asked, so the fingerprint differs from the one that it would have given. */
  readonly isUnconfirmed?: boolean;
  /**
   * Opens a server connection as this client's account, with no settings. Rejects with the server's own `SqlError`,
   * or with `server-unreachable`. It holds on to no socket, so a pool may keep it. Undefined on DuckDB.
   */
  readonly connect: ((backend: PostgresBackend) => Promise<ServerLink>) | undefined;
}
