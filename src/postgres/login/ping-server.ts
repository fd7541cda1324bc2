import type { PostgresBackend } from '../../config/config.js';
import { ServerError } from '../protocol/backend.js';
import { Backend } from '../protocol/codes.js';
import { TERMINATE } from '../protocol/frontend.js';
import { MessageReader } from '../protocol/reader.js';
import { readGreeting } from './connect-server.js';
import { Auth, startupMessage } from './messages.js';
import { serverMessage } from './server-authentication.js';
import { dial } from './server-transport.js';

const CANNOT_CONNECT_NOW = '57P03';

/** Whether the server accepts connections. As for pg_isready, a refusal of this account still counts. */
export function pingServer(backend: PostgresBackend, timeoutMs: number): Promise<boolean> {
  return dial(backend, { timeoutMs }, async (exchange) => {
    exchange.send(startupMessage(backend.user, backend.database));
    const answer = await serverMessage(exchange);
    const accepts = answer[0] === Backend.Authentication;
    if (accepts && new MessageReader(answer).int32() === Auth.Ok) {
      await readGreeting(exchange);
      exchange.send(TERMINATE);
    }
    exchange.socket.destroySoon();
    return accepts;
  }).catch((error: unknown) => error instanceof ServerError && error.sqlState !== CANNOT_CONNECT_NOW);
}
