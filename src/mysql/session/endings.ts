import { GatewayError, type SqlError } from '../../errors.js';

export { HangUp } from '../../wire/hang-up.js';

/** The errors of a killed statement: interrupted, or a sort aborted. */
export const KILLED: ReadonlySet<number | undefined> = new Set([1317, 1028]);

/** Thrown when the client's server connection has closed. */
export class ConnectionLost extends Error {}

export function queryInterrupted(): SqlError {
  return new GatewayError('cancelled', 'Query execution was interrupted');
}
