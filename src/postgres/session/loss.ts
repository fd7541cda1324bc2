import { GatewayError, outcomeUnknownError } from '../../errors.js';
import { HangUp } from '../../wire/hang-up.js';
import { Status } from '../protocol/codes.js';
import type { Lease } from '../server/lease.js';
import type { Client } from './client.js';
import { QUERY_CANCELED } from './endings.js';

/**
 * Decides what a broken server connection means for its client. The client stays connected only if it can be told
 * exactly where it stands. Nothing that was sent is ever sent again.
 */
export function recoverFromLoss(client: Client, working: boolean, gateway: Lease | undefined): void {
  const { tenancy, transaction } = client;
  const { lease } = tenancy;
  if (!lease || gateway?.busy) throw new HangUp(new GatewayError('server-lost', 'the server closed the connection'));
  if (lease.ended || lease.connection.isInsideRow) throw new HangUp();
  const { setupError } = lease;
  if (setupError && setupError.sqlState !== QUERY_CANCELED) throw new HangUp(setupError);
  const inTransaction = transaction.status !== Status.Idle;
  const mayHaveCommitted = transaction.batchControls || (!inTransaction && transaction.batchStarted);
  const error =
    setupError ??
    (mayHaveCommitted
      ? outcomeUnknownError('the server closed the connection')
      : new GatewayError('server-lost', 'the server closed the connection'));
  if (tenancy.isIrreplaceable || transaction.batchControls || (!working && !lease.busy)) throw new HangUp(error);
  client.breaker.reset();
  tenancy.drop();
  if (inTransaction) transaction.hold('BEGIN', Status.Failed);
  if (!transaction.batchFailed) client.fail(error);
}
