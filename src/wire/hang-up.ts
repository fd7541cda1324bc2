import type { SqlError } from '../errors.js';

/** Thrown to end a client's session. Without a reason, the client asked for it or has been told already. */
export class HangUp extends Error {
  constructor(readonly reason?: SqlError) {
    super('the session ends');
  }
}
