import type { Task } from '../../routing/task.js';
import { Frontend } from '../protocol/codes.js';
import type { Lease } from '../server/lease.js';
import type { Client } from './client.js';
import { HangUp, LeaseBroken } from './endings.js';

/** Waits until everything sent on a lease is answered, and feeds any COPY that it starts. True if one did. */
export function* awaitReplies(client: Client, lease: Lease): Task<boolean> {
  let copied = false;
  while (lease.busy) {
    client.throwIfBroken();
    if (lease.connection.lost) throw new LeaseBroken();
    if (lease.copying) {
      copied = true;
      feedCopy(client, lease);
    }
    yield;
  }
  if (lease.setupError || lease.ended) throw new LeaseBroken();
  return copied;
}

/** The same for a batch that has not been closed, whose replies the server holds back. */
export function collectReplies(client: Client, lease: Lease): Task<boolean> {
  lease.askForReplies();
  return awaitReplies(client, lease);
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
