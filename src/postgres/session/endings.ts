import { GatewayError, type SqlError } from '../../errors.js';

export const QUERY_CANCELED = '57014';

/** Thrown to end a client's session. Without a reason, the client asked for it or has been told already. */
export class HangUp extends Error {
  constructor(readonly reason?: SqlError) {
    super('the session ends');
  }
}

/** Thrown when the client's server connection can no longer be used. */
export class LeaseBroken extends Error {}

/** Thrown to give up a waiting step because an earlier one of its batch has failed. */
export class Skipped extends Error {}

export function queryCancelled(): SqlError {
  return new GatewayError('cancelled', 'canceling statement due to user request');
}
