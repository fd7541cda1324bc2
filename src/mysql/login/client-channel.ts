import type { Socket } from 'node:net';
import type { ServerCertificate } from '../../accounts/login-files.js';
import type { SqlError } from '../../errors.js';
import { acceptTls, turnAway } from '../../wire/client-socket.js';
import { ConnectionClosed, Exchange } from '../../wire/exchange.js';
import { Capability } from '../protocol/codes.js';
import { errorPayload } from '../protocol/errors.js';
import { greetingPayload, IMPLEMENTED } from './greeting.js';
import { asksForTls, badHandshake, decodeResponse, type LoginRequest } from './login-request.js';
import { PacketChannel } from './packet-channel.js';
import { CACHING_SHA2, NATIVE } from './plugins.js';
import type { ServerProfile } from './server-profile.js';

/** Room for 64 kB of connection attributes beside the names. */
const LOGIN_PACKET_BYTES = 128 * 1024;
/** Where an error packet has its SQLSTATE. */
const [STATE_FROM, STATE_TO] = [3, 9];

/** The connection of a client that is logging in. */
export class ClientChannel extends PacketChannel {
  private greeted = false;

  constructor(
    socket: Socket,
    private readonly certificate: ServerCertificate | undefined,
  ) {
    super(new Exchange(socket), LOGIN_PACKET_BYTES);
  }

  get socket(): Socket {
    return this.exchange.socket;
  }

  get encrypted(): boolean {
    return 'encrypted' in this.socket && this.socket.encrypted === true;
  }

  /** Greets as that server would, settles encryption, and returns the client's response. */
  async handshake({ greeting, facts }: ServerProfile, pid: number, nonce: Buffer): Promise<LoginRequest> {
    const { certificate } = this;
    const capabilities = (greeting.capabilities & IMPLEMENTED & ~Capability.Ssl) | (certificate ? Capability.Ssl : 0);
    const plugin = greeting.plugin === CACHING_SHA2 ? CACHING_SHA2 : NATIVE;
    this.send(greetingPayload({ ...greeting, pid, nonce, capabilities, plugin, status: facts.status }));
    this.greeted = true;
    const first = await this.next();
    if (!asksForTls(first)) return decodeResponse(first, capabilities);
    if (!certificate) throw badHandshake();
    this.exchange = new Exchange(acceptTls(this.exchange, certificate.context));
    return decodeResponse(await this.next(), capabilities);
  }

  /** Gives up the socket, and returns the bytes that came after the login. */
  release(): Buffer {
    if (this.exchange.closed) throw new ConnectionClosed('the client left during its login');
    return this.exchange.release();
  }

  /** In place of a greeting, a client does not expect an SQLSTATE. */
  refuse(error: SqlError): void {
    const payload = errorPayload(error);
    const parts = this.greeted ? [payload] : [payload.subarray(0, STATE_FROM), payload.subarray(STATE_TO)];
    turnAway(this.exchange, this.frame(Buffer.concat(parts)));
  }
}
