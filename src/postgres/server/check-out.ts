import { Frontend, Status } from '../protocol/codes.js';
import { writeQuery } from '../protocol/frontend.js';
import { converse } from './errand.js';
import { type Lease, Show } from './lease.js';
import { Settings } from './settings.js';

const DISCARD_ALL: Buffer = Buffer.from('DISCARD ALL');

/** Ends a lease whose client has gone. Once it settles, the connection is either as good as new or closed. */
export async function checkOut(lease: Lease, mayReuse: boolean): Promise<void> {
  const { connection } = lease;
  if (lease.busy) return connection.abandon();
  const isIdle = !lease.unsynced && lease.status === Status.Idle && connection.cancelsInFlight === 0;
  if (mayReuse && isIdle && connection.usable) {
    let discarded = false;
    connection.settings = Settings.NONE;
    connection.soiledBy = connection.sequenceOwner = undefined;
    connection.statements.clear();
    await converse(connection, Settings.NONE, (own) => {
      writeQuery(connection.out, DISCARD_ALL);
      own.expect(Frontend.Query, Show.Nothing, {
        onMessage: (): void => {
          discarded = true;
        },
      });
    }).catch(() => undefined);
    if (discarded && connection.usable) return;
  }
  connection.close();
  await connection.closed;
}
