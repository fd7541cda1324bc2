import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { isIP, type Socket } from 'node:net';
import { checkServerIdentity, connect as connectTls } from 'node:tls';
import type { RemoteBackend } from '../config/config.js';
import { GatewayError } from '../errors.js';
import { destroySocket } from './exchange.js';

export class HandshakeError extends Error {}

export function unreachable({ host, port }: RemoteBackend, cause: string): GatewayError {
  return new GatewayError('server-unreachable', `cannot reach the server at ${host}:${port}: ${cause}`);
}

/** Starts TLS, and checks the certificate as far as the URL asks. */
export async function secure(plain: Socket, { host, sslMode, sslRootCert }: RemoteBackend): Promise<Socket> {
  const ca = sslRootCert === undefined ? undefined : await readFile(sslRootCert);
  if (plain.destroyed) throw new Error('the connection was closed');
  // A public authority signs for anybody, so without a CA file only the name tells servers apart.
  const checksName = sslMode === 'verify-full' || ca === undefined;
  const socket = connectTls({
    socket: plain,
    ca,
    servername: isIP(host) ? undefined : host,
    rejectUnauthorized: ca !== undefined || sslMode.startsWith('verify'),
    checkServerIdentity: (_, certificate) => (checksName ? checkServerIdentity(host, certificate) : undefined),
  });
  await once(socket.on('error', destroySocket), 'secureConnect').catch((error: Error) => {
    throw new HandshakeError(`TLS failed: ${error.message}`);
  });
  return socket;
}
