import { GatewayError, outcomeUnknownError } from '../../errors.js';
import { HangUp } from '../../wire/hang-up.js';
import { mustStay } from './aftermath.js';
import type { Client } from './client.js';

/**
 * Decides what a closed server connection means for its client. Nothing that was sent is sent again. A client that had
 * a transaction or a pin is cut off as its server would have done, or its next statements would run without them.
 * `wasPlain`: the command could not have begun a transaction or changed the session.
 */
export function recoverFromLoss(client: Client, wasPlain: boolean): void {
  const { tenancy, relay, diagnostics, isAnswered } = client;
  const message = 'the server closed the connection';
  const error = relay ? outcomeUnknownError(message) : new GatewayError('server-lost', message);
  if (!isAnswered) client.runs.fail(error);
  if (tenancy.connection?.replies.isInsidePart && relay) throw new HangUp();
  const wasSent = relay !== undefined || isAnswered;
  if (mustStay(client) || (wasSent && !wasPlain)) throw new HangUp(isAnswered ? undefined : error);
  client.relay = undefined;
  client.breaker.reset();
  diagnostics.insertId ??= 0;
  void tenancy.drop();
  if (!isAnswered) client.fail(error);
}
