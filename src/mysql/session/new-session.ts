import { asSqlError } from '../../errors.js';
import type { Task } from '../../routing/task.js';
import { HangUp } from '../../wire/hang-up.js';
import type { ClientLogin, Identity } from '../login/client-login.js';
import type { SessionState } from '../server/session-state.js';
import type { Client } from './client.js';

const CHARACTER_SET_VARIABLES = ['character_set_client', 'character_set_results', 'collation_connection'];

/** Runs the exchange of a COM_CHANGE_USER. A refusal ends the connection, so that it is no cheaper than a login. */
export function* changeUser({ input, outgoing, wake }: Client, login: ClientLogin, payload: Buffer): Task<Identity> {
  let deliver: ((next: Buffer) => void) | undefined;
  let outcome: PromiseSettledResult<Identity> | undefined;
  const exchange = login.changeUser(payload, {
    send(message: Buffer): void {
      outgoing.send(message);
      wake();
    },
    next: (): Promise<Buffer> =>
      new Promise((resolve) => {
        deliver = resolve;
        wake();
      }),
  });
  void Promise.allSettled([exchange]).then(([settled]) => {
    outcome = settled;
    wake();
  });
  while (!outcome) {
    const next = deliver && input.next(outgoing.sequence);
    if (next) {
      outgoing.sequence = input.sequence;
      deliver?.(next);
      deliver = undefined;
    }
    yield;
  }
  if (outcome.status === 'rejected') throw new HangUp(asSqlError(outcome.reason));
  return outcome.value;
}

/** A session that follows another on one connection has the server's own `autocommit`, not that of `init_connect`. */
export function withoutInitConnect(identity: Identity): Identity {
  const { server } = identity;
  return { ...identity, server: { ...server, status: server.statusAfterReset ?? server.status } };
}

/** A reset keeps the database. MariaDB goes back to the login's character set, and MySQL to the server's. */
export function stateAfterReset({ state, rules }: Client, fresh: SessionState): SessionState {
  const names = rules.isMariaDb ? [] : CHARACTER_SET_VARIABLES;
  return state.with({ variables: new Map([...fresh.variables, ...names.map((name) => [name, 'DEFAULT'] as const)]) });
}
