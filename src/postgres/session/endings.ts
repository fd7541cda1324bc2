import { GatewayError, type SqlError } from '../../errors.js';

export const QUERY_CANCELED = '57014';

/** Thrown when the client's server connection can no longer be used. */
export class LeaseBroken extends Error {}

/** Thrown to give up a waiting step because an earlier one of its batch has failed. */
export class Skipped extends Error {}

export function queryCancelled(): SqlError {
  return new GatewayError('cancelled', 'canceling statement due to user request');
}
