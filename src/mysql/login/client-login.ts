import type { Socket } from 'node:net';
import type { MysqlBackend } from '../../config/config.js';
import type { ServerLink } from '../server-link.js';

/** What a session must know of its server before it has a connection. */
export interface ServerFacts {
  readonly isMariaDb: boolean;
  /** As versioned comments write it, such as 80402. */
  readonly version: number;
  /** Of a new session. */
  readonly sqlMode: string;
  /** The status flags of a new session. */
  readonly status: number;
  /** Those after a reset, which runs no `init_connect`. Undefined if they are the same. */
  readonly statusAfterReset?: number;
  readonly maxConnections: number;
}

/** Who a client has proved to be, at login or by COM_CHANGE_USER. */
export interface Identity {
  readonly warehouse: string;
  readonly user: string;
  /** Empty for none. The account may use it. */
  readonly database: string;
  readonly isAdmin: boolean;
  /** The connection attribute `program_name`, or empty. */
  readonly programName: string;
  /** The id that the client asked for. */
  readonly collation: number;
  /** The name of that collation's character set, such as `utf8mb4`. */
  readonly charset: string;
  readonly server: ServerFacts;
  /** Changes with the account's password, privileges or roles. */
  readonly fingerprint: string;
  /** Its server could not be asked, so the fingerprint differs from the one that it would have given. */
  readonly isUnconfirmed?: boolean;
  /**
   * Opens a server connection with this client's account, database, collation and `BEHAVIOUR` capabilities. Rejects
   * with the server's own error, or with `server-unreachable`. It holds on to no socket, so a pool may keep it.
   */
  connect(backend: MysqlBackend): Promise<ServerLink>;
}

/** A client's connection during an exchange. Whoever provides it numbers the packets. */
export interface PayloadChannel {
  send(payload: Buffer): void;
  next(): Promise<Buffer>;
}

/** A client that has been sent the OK packet of its login, and nothing after it. */
export interface ClientLogin {
  /** Paused, with no listener of the login left on it but a harmless one for `error`. */
  readonly socket: Socket;
  readonly unread: Buffer;
  readonly address: string;
  /** The connection id in its greeting. */
  readonly pid: number;
  /** Those that were both offered and asked for. */
  readonly capabilities: number;
  readonly identity: Identity;
  /** Runs the exchange that a COM_CHANGE_USER begins. The caller sends the final OK, or the error that it rejects with. */
  changeUser(payload: Buffer, channel: PayloadChannel): Promise<Identity>;
}
