import { GatewayError } from '../../errors.js';
import type { Task } from '../../routing/task.js';
import { HangUp } from '../../wire/hang-up.js';
import type { Account } from '../server/account.js';
import type { Lease } from '../server/lease.js';
import { SessionProbe, type SessionState } from '../server/session-probe.js';
import type { Leftovers } from './leftovers.js';

/** Asks an idle session for what a transaction left in it. Undefined if the server would not say. */
export function* readBack(
  lease: Lease,
  { names, needsFullProbe }: Leftovers,
  account: Account,
): Task<SessionState | undefined> {
  const { connection } = lease;
  const asked = needsFullProbe
    ? [...connection.settings.values.keys(), ...(names ?? [])].filter(isCustom)
    : (names ?? []);
  for (let attempt = 0; attempt < 2; attempt++) {
    const probe = new SessionProbe(lease, new Set(asked), needsFullProbe);
    while (lease.busy && !connection.lost) yield;
    if (lease.ended) throw new HangUp();
    if (lease.busy) throw new HangUp(new GatewayError('server-lost', 'the server closed the connection'));
    const state = probe.result(account.user, account.facts?.hasDefaultRoles ?? true);
    if (state && !state.lostStatements) return state;
    // A function may have run DEALLOCATE, unseen, and taken the probe's own statements with it.
    connection.statements.clear();
    connection.usable = false;
    if (state) return state;
  }
  return undefined;
}

/** The server lists such settings nowhere. */
function isCustom(name: string): boolean {
  return name.includes('.');
}
