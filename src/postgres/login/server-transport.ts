import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import type { PostgresBackend, SslMode } from '../../config/config.js';
import { GatewayError, SqlError } from '../../errors.js';
import { deadline } from '../../wire/deadline.js';
import { ignoreError } from '../../wire/exchange.js';
import { HandshakeError, secure, unreachable } from '../../wire/server-socket.js';
import { ServerError } from '../protocol/backend.js';
import { Exchange } from './exchange.js';
import { SSL_REQUEST } from './messages.js';

const KEEP_ALIVE_MS = 30_000;

type Encryption = 'none' | 'if-offered' | 'required';

/** What each mode tries first, and what it tries after a failed handshake or a refusal by the server's host rules. */
const ATTEMPTS: Readonly<Record<SslMode, readonly [Encryption, Encryption?]>> = {
  disable: ['none'],
  allow: ['none', 'if-offered'],
  prefer: ['if-offered', 'none'],
  require: ['required'],
  'verify-ca': ['required'],
  'verify-full': ['required'],
};

export interface Dialing {
  readonly timeoutMs: number;
  /** Where an earlier connection went: a host name may stand for several servers. */
  readonly address?: string | undefined;
}

/** Runs `talk` on a new connection, which is destroyed if it fails or takes too long, and else stays open. */
export async function dial<Result>(
  backend: PostgresBackend,
  { timeoutMs, address }: Dialing,
  talk: (exchange: Exchange) => Promise<Result>,
): Promise<Result> {
  const isLocal = backend.host.startsWith('/');
  const target = isLocal
    ? { path: join(backend.host, `.s.PGSQL.${backend.port}`) }
    : { host: address ?? backend.host, port: backend.port };
  const [first, second] = ATTEMPTS[isLocal ? 'disable' : backend.sslMode];
  let socket: Socket | undefined;
  let exchange: Exchange | undefined;
  let expired: Error | undefined;
  const timer = deadline(timeoutMs, () => {
    expired = new Error(`no answer within ${timeoutMs} ms`);
    socket?.destroy(expired);
  });
  const attempt = async (encryption: Encryption): Promise<Result> => {
    socket?.destroy();
    socket = connect({ ...target, noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS });
    await once(socket.on('error', ignoreError), 'connect');
    if (encryption !== 'none' && (await offersTls(socket))) socket = await secure(socket, backend);
    else if (encryption === 'required') throw new Error(`it does not offer TLS, and sslmode is ${backend.sslMode}`);
    exchange = new Exchange(socket);
    return talk(exchange);
  };
  try {
    return await attempt(first).catch((error: unknown) => {
      if (!second || expired || !deservesSecondAttempt(error, exchange)) throw error;
      return attempt(second).catch((later: unknown) => {
        throw error instanceof ServerError && deservesSecondAttempt(later, exchange) ? error : later;
      });
    });
  } catch (error) {
    socket?.destroy();
    if (error instanceof SqlError && !(error instanceof GatewayError)) throw error;
    const { message, code } = (expired ?? error) as NodeJS.ErrnoException;
    throw unreachable(backend, message || String(code));
  } finally {
    clearTimeout(timer);
  }
}

/** Host rules refuse in the first message. The same SQLSTATE after the password is no reason to send it again. */
function deservesSecondAttempt(error: unknown, exchange: Exchange | undefined): boolean {
  if (error instanceof HandshakeError) return true;
  return error instanceof ServerError && error.sqlState === '28000' && exchange?.messagesRead === 1;
}

async function offersTls(socket: Socket): Promise<boolean> {
  const exchange = new Exchange(socket);
  exchange.send(SSL_REQUEST);
  const answer = (await exchange.take(1)).toString();
  if (exchange.release().length > 0 || !'SN'.includes(answer)) throw new Error('unexpected answer to the SSL request');
  return answer === 'S';
}
