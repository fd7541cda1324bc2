import { connect, type Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import type { MysqlBackend, SslMode } from '../../config/config.js';
import { deadline } from '../../wire/deadline.js';
import { Exchange, ignoreError } from '../../wire/exchange.js';
import { HandshakeError, secure, unreachable } from '../../wire/server-socket.js';
import { Capability, Marker } from '../protocol/codes.js';
import { decodeError, MysqlError } from '../protocol/errors.js';
import { decodeGreeting, type Greeting } from './greeting.js';
import { responseHead } from './login-request.js';
import { PacketChannel } from './packet-channel.js';
import { ACCESS_DENIED, INSECURE_TRANSPORT } from './refusals.js';
import { authenticateToServer, type ServerLogin } from './server-authentication.js';

const KEEP_ALIVE_MS = 30_000;
const LARGEST_REPLY = 64 << 20;
const BASIC =
  Capability.LongPassword |
  Capability.LongFlag |
  Capability.Protocol41 |
  Capability.Transactions |
  Capability.SecureConnection |
  Capability.PluginAuth |
  Capability.PluginAuthLenencData |
  Capability.ConnectAttrs;

/** A connection that has logged in. */
export interface Line {
  readonly channel: PacketChannel;
  readonly greeting: Greeting;
  /** Those in force. */
  readonly capabilities: number;
  readonly status: number;
}

export interface Dialing {
  readonly timeoutMs: number;
  /** Where an earlier connection went: a host name may stand for several servers. */
  readonly address?: string | undefined;
}

export function usesUnixSocket({ host }: MysqlBackend): boolean {
  return host.startsWith('/');
}

/** Logs in and runs `talk`. The connection is destroyed if that fails or takes too long, and else stays open. */
export async function dial<Result>(
  backend: MysqlBackend,
  login: ServerLogin,
  { timeoutMs, address }: Dialing,
  talk: (line: Line) => Promise<Result>,
): Promise<Result> {
  const isLocal = usesUnixSocket(backend);
  const target = isLocal ? { path: backend.host } : { host: address ?? backend.host, port: backend.port };
  const mode = isLocal ? 'disable' : backend.sslMode;
  let socket: Socket | undefined;
  let offersTls = false;
  let expired: Error | undefined;
  const timer = deadline(timeoutMs, () => {
    expired = new Error(`no answer within ${timeoutMs} ms`);
    socket?.destroy(expired);
  });
  const attempt = async (wantsTls: boolean): Promise<Line> => {
    socket?.destroy();
    socket = connect({ ...target, noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS });
    const channel = new PacketChannel(new Exchange(socket.on('error', ignoreError)), LARGEST_REPLY);
    const greeting = await readGreeting(channel);
    offersTls = (greeting.capabilities & Capability.Ssl) !== 0;
    if (wantsTls && !offersTls && mode !== 'prefer') throw new Error(`it does not offer TLS, and sslmode is ${mode}`);
    const wanted = BASIC | login.behaviour | (login.database.length > 0 ? Capability.ConnectWithDb : 0);
    const capabilities = (wanted | (wantsTls ? Capability.Ssl : 0)) & greeting.capabilities;
    if (capabilities & Capability.Ssl) {
      channel.send(responseHead(capabilities, login.collation));
      if (channel.exchange.release().length > 0) throw new Error('it sent data between its greeting and TLS');
      socket = await secure(socket, backend);
      channel.exchange = new Exchange(socket);
    }
    const isPrivate = isLocal || socket instanceof TLSSocket;
    const status = await authenticateToServer(channel, login, { greeting, capabilities, isPrivate });
    return { channel, greeting, capabilities, status };
  };
  try {
    const wantsTls = mode !== 'disable' && mode !== 'allow';
    const line = await attempt(wantsTls).catch((error: unknown) => {
      if (expired || !offersTls || !deservesSecondAttempt(mode, error)) throw error;
      return attempt(!wantsTls);
    });
    return await talk(line);
  } catch (error) {
    socket?.destroy();
    if (error instanceof MysqlError) throw error;
    const { message, code, cause } = (expired ?? error) as NodeJS.ErrnoException;
    throw unreachable(backend, message || String(code ?? (cause as NodeJS.ErrnoException | undefined)?.code));
  } finally {
    clearTimeout(timer);
  }
}

async function readGreeting(channel: PacketChannel): Promise<Greeting> {
  const payload = await channel.next();
  if (payload[0] === Marker.Error) throw decodeError(payload);
  return decodeGreeting(payload);
}

/** An account with REQUIRE SSL is refused like a wrong password. */
function deservesSecondAttempt(mode: SslMode, error: unknown): boolean {
  if (mode === 'prefer') return error instanceof HandshakeError;
  return mode === 'allow' && error instanceof MysqlError && [ACCESS_DENIED, INSECURE_TRANSPORT].includes(error.code);
}
