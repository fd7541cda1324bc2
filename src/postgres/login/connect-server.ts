import { once } from 'node:events';
import { TLSSocket } from 'node:tls';
import { plainSecret } from '../../accounts/secret.js';
import type { PostgresBackend } from '../../config/config.js';
import { decodeParameterStatus } from '../protocol/backend.js';
import { Backend } from '../protocol/codes.js';
import { MessageReader } from '../protocol/reader.js';
import type { ServerLink } from '../server-link.js';
import type { Exchange } from './exchange.js';
import { cancelRequest } from './messages.js';
import { authenticateToServer, type ServerLogin, serverMessage } from './server-authentication.js';
import { type Dialing, dial } from './server-transport.js';

export interface Greeting {
  readonly pid: number;
  readonly secret: number;
  readonly parameters: ReadonlyMap<string, string>;
}

/** The account and database in the backend URL. */
export function ownLogin({ user, database, password }: PostgresBackend): ServerLogin {
  return { user, database, credentials: password ? plainSecret(password) : undefined };
}

/** The stream comes paused. Rejects with the server's own error, or with `server-unreachable`. */
export function connectServer(backend: PostgresBackend, login: ServerLogin, timeoutMs: number): Promise<ServerLink> {
  return dial(backend, { timeoutMs }, async (exchange) => {
    await authenticateToServer(exchange, login);
    const { pid, secret, parameters } = await readGreeting(exchange);
    const stream = exchange.socket;
    if (exchange.closed) throw new Error('the connection was closed');
    const unread = exchange.release();
    if (unread.length > 0) stream.unshift(unread);
    const tlsMode = backend.sslMode.startsWith('verify') ? backend.sslMode : 'require';
    const sameRoute: PostgresBackend = { ...backend, sslMode: stream instanceof TLSSocket ? tlsMode : 'disable' };
    const dialing = { timeoutMs, address: stream.remoteAddress };
    return { stream, pid, parameters, cancel: () => cancel(sameRoute, dialing, cancelRequest(pid, secret)) };
  });
}

/** Reads from AuthenticationOk to the first ReadyForQuery. */
export async function readGreeting(exchange: Exchange): Promise<Greeting> {
  const greeting = { pid: 0, secret: 0, parameters: new Map<string, string>() };
  for (;;) {
    const message = await serverMessage(exchange);
    if (message[0] === Backend.ReadyForQuery) return greeting;
    if (message[0] === Backend.ParameterStatus) greeting.parameters.set(...decodeParameterStatus(message));
    if (message[0] === Backend.BackendKeyData) {
      const reader = new MessageReader(message);
      greeting.pid = reader.int32();
      greeting.secret = reader.int32();
    }
  }
}

/** The server closes this connection once it has signalled the process. */
function cancel(backend: PostgresBackend, dialing: Dialing, request: Buffer): Promise<boolean> {
  return dial(backend, dialing, async (exchange) => {
    exchange.send(request);
    await once(exchange.socket, 'close');
    return !exchange.hasUnread;
  }).catch(() => false);
}
