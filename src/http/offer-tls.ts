import type { IncomingMessage, Server } from 'node:http';
import type { Socket } from 'node:net';
import { type SecureContext, TLSSocket } from 'node:tls';
import { deadline } from '../wire/deadline.js';
import { destroySocket } from '../wire/exchange.js';

const TLS_HANDSHAKE = 0x16;

/**
 * Lets one port take both HTTP and HTTPS, as the SQL ports do. Probes and scrapers then go on working when a reload
 * brings a certificate.
 */
export function offerTls(server: Server, certificate: () => SecureContext | undefined, patienceMs: number): void {
  const speakHttp = server.listeners('connection')[0] as (this: Server, socket: Socket) => void;
  server.removeAllListeners('connection').on('connection', (socket: Socket) => {
    const secureContext = certificate();
    if (!secureContext) return speakHttp.call(server, socket);
    const timer = deadline(patienceMs, () => socket.destroy());
    socket.on('error', destroySocket).on('end', destroySocket);
    socket.on('close', () => clearTimeout(timer));
    socket.once('data', (first: Buffer) => {
      clearTimeout(timer);
      socket.off('end', destroySocket).pause().unshift(first);
      const stream = first[0] === TLS_HANDSHAKE ? secure(socket, secureContext) : socket;
      speakHttp.call(server, stream);
      stream.resume();
    });
  });
}

export function isEncrypted(request: IncomingMessage): boolean {
  return request.socket instanceof TLSSocket;
}

function secure(socket: Socket, secureContext: SecureContext): TLSSocket {
  // Outside a tls.Server, Node reports a failed handshake by this event alone.
  return new TLSSocket(socket, { isServer: true, secureContext }).on('_tlsError', destroySocket);
}
