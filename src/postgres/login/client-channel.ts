import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import type { ServerCertificate } from '../../accounts/login-files.js';
import { GatewayError, type SqlError } from '../../errors.js';
import { acceptTls, turnAway } from '../../wire/client-socket.js';
import { ConnectionClosed } from '../../wire/exchange.js';
import { errorResponse } from '../protocol/backend.js';
import { Frontend } from '../protocol/codes.js';
import { MessageReader } from '../protocol/reader.js';
import { Exchange } from './exchange.js';
import { ALPN_PROTOCOL, authentication, Request } from './messages.js';

const STARTUP_BYTES = 10_000;
const TLS_HANDSHAKE = 0x16;

/** The connection of a client that is logging in. */
export class ClientChannel {
  private exchange: Exchange;

  constructor(
    socket: Socket,
    private readonly certificate: ServerCertificate | undefined,
  ) {
    this.exchange = new Exchange(socket);
  }

  get socket(): Socket {
    return this.exchange.socket;
  }

  get encrypted(): boolean {
    return 'encrypted' in this.socket && this.socket.encrypted === true;
  }

  get bindingData(): Buffer | undefined {
    return this.encrypted ? this.certificate?.endPointHash : undefined;
  }

  /** Settles encryption, and returns the start-up packet or cancel request that follows. */
  async firstPacket(): Promise<Buffer> {
    const direct = (await this.exchange.peek(1))[0] === TLS_HANDSHAKE;
    if (direct) await this.startDirectTls();
    const unanswered = new Set<number>([Request.Ssl, Request.GssEncryption]);
    for (;;) {
      const head = await this.exchange.peek(4);
      // node-postgres sends this when it is ended while connecting, and an error in reply would crash its process.
      if (head[0] === Frontend.Terminate) throw new ConnectionClosed('the client gave up');
      const length = head.readInt32BE(0);
      if (length < 8 || length > STARTUP_BYTES) {
        throw new GatewayError(
          'protocol-violation',
          `invalid length of startup packet: the limit is ${STARTUP_BYTES} bytes`,
        );
      }
      const packet = await this.exchange.take(length);
      const code = packet.readInt32BE(4);
      if (!unanswered.delete(code)) return packet;
      const certificate = code === Request.Ssl && !this.encrypted ? this.certificate : undefined;
      if (certificate && this.exchange.hasUnread) {
        throw new GatewayError('protocol-violation', 'received unencrypted data after SSL request');
      }
      this.send(Buffer.from(certificate ? 'S' : 'N'));
      if (certificate) this.startTls(certificate);
    }
  }

  send(bytes: Buffer): void {
    this.exchange.send(bytes);
  }

  /** Sends an authentication request, and reads an answer of at most `limit` bytes. */
  async ask(code: number, data: string, limit: number): Promise<MessageReader> {
    this.send(authentication(code, data));
    const [type] = await this.exchange.peek(1);
    if (type === Frontend.Terminate) throw new ConnectionClosed('the client gave up');
    if (type !== Frontend.Password) {
      throw new GatewayError('protocol-violation', `expected password response, got message type ${type}`);
    }
    return new MessageReader(await this.exchange.message(limit));
  }

  /** Gives up the socket, and returns the bytes that came after the login. */
  release(): Buffer {
    if (this.exchange.closed) throw new ConnectionClosed('the client left during its login');
    return this.exchange.release();
  }

  refuse(error: SqlError): void {
    turnAway(this.exchange, errorResponse(error, 'FATAL'));
  }

  private async startDirectTls(): Promise<void> {
    if (!this.certificate) throw new ConnectionClosed('the client began TLS, but no certificate is set');
    const socket = this.startTls(this.certificate);
    await this.exchange.peek(1);
    if (socket.alpnProtocol !== ALPN_PROTOCOL) {
      throw new GatewayError(
        'protocol-violation',
        `a direct TLS connection needs the ALPN protocol "${ALPN_PROTOCOL}"`,
      );
    }
  }

  private startTls({ context }: ServerCertificate): TLSSocket {
    const socket = acceptTls(this.exchange, context, [ALPN_PROTOCOL]);
    this.exchange = new Exchange(socket);
    return socket;
  }
}
