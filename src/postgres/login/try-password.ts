import type { PostgresBackend } from '../../config/config.js';
import { SqlError } from '../../errors.js';
import { ServerError } from '../protocol/backend.js';
import { TERMINATE } from '../protocol/frontend.js';
import { readGreeting } from './connect-server.js';
import { authenticateToServer, type ServerLogin } from './server-authentication.js';
import { dial } from './server-transport.js';

/** Rejects with the server's own error. */
export function tryPassword(backend: PostgresBackend, login: ServerLogin, timeoutMs: number): Promise<void> {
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
