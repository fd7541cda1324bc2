import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { type SecureContext, TLSSocket } from 'node:tls';
import type { Logger } from 'pino';
import { deadline } from './deadline.js';
import { destroySocket, type Exchange, ignoreError } from './exchange.js';

const BACKLOG = 8192;
const KEEP_ALIVE_MS = 60_000;
/** Closing with bytes unread resets the connection, which can cost the client the error. */
const LINGER_MS = 1000;

export function clientServer(accept: (socket: Socket) => void): Server {
  return createServer({ noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS }, accept);
}

export async function listen(server: Server, host: string, port: number, log: Logger): Promise<AddressInfo> {
  await once(server.listen({ host, port, backlog: BACKLOG }), 'listening');
  server.on('error', (error) => log.error({ err: error }, 'cannot accept a client'));
  return server.address() as AddressInfo;
}

/** Ends the exchange. What it has read but not taken is the start of the TLS handshake. */
export function acceptTls(exchange: Exchange, secureContext: SecureContext, ALPNProtocols?: string[]): TLSSocket {
  const hello = exchange.release();
  if (hello.length > 0) exchange.socket.unshift(hello);
  const socket = new TLSSocket(exchange.socket, { isServer: true, secureContext, ALPNProtocols });
  // Outside a tls.Server, Node reports a damaged record by this event alone, and leaves the socket open but deaf.
  return socket.on('_tlsError', destroySocket).on('error', ignoreError);
}

/** Ends the exchange and its connection with these last bytes. */
export function turnAway(exchange: Exchange, refusal: Buffer): void {
  const { socket } = exchange;
  if (socket.writableEnded || socket.destroyed) return;
  exchange.release();
  socket.end(refusal).resume();
  deadline(LINGER_MS, () => socket.destroy());
}
