import type { Column } from '../api/contract/index.js';
import type { LocalSocket } from './local-socket.js';

/** Values are the server's own text, so that none is rounded. */
export type TextRow = readonly (string | null)[];

export interface ResultSink {
  /** Begins a result that has rows. */
  columns(columns: readonly Column[]): void;
  row(row: TextRow): void;
  /** Ends a statement that counts the rows that it wrote. */
  affected(rows: number): void;
  notice(message: string): void;
}

/** The client's side of one protocol. */
export interface Driver {
  /** Settles when the session takes statements. */
  readonly ready: Promise<unknown>;
  /** Rejects with a `SqlError`. */
  run(sql: string, sink: ResultSink): Promise<void>;
  sayGoodbye(): void;
}

export interface DriverLogin {
  readonly user: string;
  readonly password: string;
  /** With `@warehouse`. */
  readonly database: string;
}

export type StartDriver = (socket: LocalSocket, login: DriverLogin) => Driver;

/** Classifiers can match it. */
export const APPLICATION_NAME = 'sluice-console';
