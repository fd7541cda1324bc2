import type { PostgresBackend } from '../../config/config.js';
import { SqlError } from '../../errors.js';
import { ServerError } from '../protocol/backend.js';
import { TERMINATE } from '../protocol/frontend.js';
import { readGreeting } from './connect-server.js';
import { ConnectionClosed } from './exchange.js';
import { authenticateToServer, type ServerLogin } from './server-authentication.js';
import { dial } from './server-transport.js';

/** Each takes one of the server's connections. */
const AT_ONCE = 2;

interface Trial {
  readonly outcome: Promise<void>;
  readonly start: () => void;
  /** One for each login that waits for the outcome. */
  readonly stillWanted: (() => boolean)[];
}

/** Tries passwords on a server, a few at a time. Equal logins share a trial only before it starts, so none is stale. */
export class PasswordTrials {
  private readonly waiting = new Map<string, Trial>();
  private running = 0;

  constructor(private readonly backend: PostgresBackend) {}

  /** Rejects with the server's own error. */
  prove(login: ServerLogin, timeoutMs: number, stillWanted: () => boolean): Promise<void> {
    const key = JSON.stringify(login);
    const trial = this.waiting.get(key) ?? this.newTrial(login, timeoutMs);
    trial.stillWanted.push(stillWanted);
    this.waiting.set(key, trial);
    this.startNext();
    return trial.outcome;
  }

  private newTrial(login: ServerLogin, timeoutMs: number): Trial {
    const stillWanted: (() => boolean)[] = [];
    let start = (): void => {};
    const outcome = new Promise<void>((resolve) => {
      start = resolve;
    })
      .then(() => {
        if (!stillWanted.some((wanted) => wanted())) throw new ConnectionClosed('the client left during its login');
        return tryPassword(this.backend, login, timeoutMs);
      })
      .finally(() => {
        this.running--;
        this.startNext();
      });
    return { outcome, start, stillWanted };
  }

  private startNext(): void {
    for (const [key, trial] of this.waiting) {
      if (this.running === AT_ONCE) return;
      this.running++;
      this.waiting.delete(key);
      trial.start();
    }
  }
}

function tryPassword(backend: PostgresBackend, login: ServerLogin, timeoutMs: number): Promise<void> {
  return dial(backend, { timeoutMs }, async (exchange) => {
    if (!(await authenticateToServer(exchange, login))) {
      throw new SqlError('28000', `the password of user "${login.user}" cannot be checked: the server asks for none`, {
        hint: "auth.method=passthrough needs a server whose pg_hba.conf asks the gateway's address for a password.",
      });
    }
    await readGreeting(exchange).catch((error: unknown) => {
      // The password was right, and the connections that fill the limit may be the pool's own.
      if (!(error instanceof ServerError && error.sqlState === '53300')) throw error;
    });
    exchange.send(TERMINATE);
    exchange.socket.destroySoon();
  });
}
