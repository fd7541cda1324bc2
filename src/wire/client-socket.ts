import { type SecureContext, TLSSocket } from 'node:tls';
import { deadline } from './deadline.js';
import { destroySocket, type Exchange, ignoreError } from './exchange.js';

/** Closing with bytes unread resets the connection, which can cost the client the error. */
const LINGER_MS = 1000;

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
