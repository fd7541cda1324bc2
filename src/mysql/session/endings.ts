import { GatewayError, type SqlError } from '../../errors.js';

export { HangUp } from '../../wire/hang-up.js';

export const QUERY_INTERRUPTED = 1317;

/** Thrown when the client's server connection has closed. */
export class ConnectionLost extends Error {}

export function queryInterrupted(): SqlError {
  return new GatewayError('cancelled', 'Query execution was interrupted');
}
