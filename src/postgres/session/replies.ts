import type { Task } from '../../routing/task.js';
import { HangUp } from '../../wire/hang-up.js';
import { Frontend } from '../protocol/codes.js';
import type { Lease } from '../server/lease.js';
import type { Client } from './client.js';
import { LeaseBroken } from './endings.js';

/** Whether something sent on a lease is still unanswered. It feeds any COPY that has begun meanwhile. */
export function awaitsReplies(client: Client, lease: Lease): boolean {
  if (lease.setupError || lease.ended) throw new LeaseBroken();
  // The breaker's cancel must not hit what the client sends next.
  if (!lease.busy) return client.breaker.tripped !== undefined && lease.connection.cancelsInFlight > 0;
  client.throwIfBroken();
  if (lease.connection.lost) throw new LeaseBroken();
  if (lease.copying) feedCopy(client, lease);
  return true;
}

/** Gets the replies to a batch that has not been closed, which the server holds back. True if a COPY began. */
export function* collectReplies(client: Client, lease: Lease): Task<boolean> {
  const { copies } = lease;
  lease.askForReplies();
  while (awaitsReplies(client, lease)) yield;
  return lease.copies > copies;
}

function feedCopy({ input }: Client, lease: Lease): void {
  while (lease.copying) {
    if (lease.connection.isCongested) lease.connection.flush();
    const message = lease.connection.isCongested ? undefined : input.peek();
    if (!message) return;
    input.advance();
    const type = message[0];
    if (type === Frontend.Terminate) throw new HangUp();
    // A server ignores these during a COPY, but would answer one that arrived just after the COPY had failed.
    if (type !== Frontend.Sync && type !== Frontend.Flush) lease.sendCopy(message);
  }
}
