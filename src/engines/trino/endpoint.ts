import { once } from 'node:events';
import { Agent, type IncomingHttpHeaders, type IncomingMessage, request } from 'node:http';
import { connect, isIPv6, type Socket } from 'node:net';
import type { LiveConfig, TrinoBackend } from '../../config/config.js';
import { deadline } from '../../wire/deadline.js';
import { HandshakeError, secure } from '../../wire/server-socket.js';

/** Trino answers a poll within a second, so this is a server that hangs. */
const SILENCE_MS = 60_000;
const PING_MS = 2000;
const MAX_IDLE_SOCKETS = 32;
const MAX_HEADER_BYTES = 2 * 1024 * 1024;
/** A page is as large as was asked for, plus at most one of Trino's own pages, whose rows may be huge. */
const MAX_BODY_BYTES = 512 * 1024 * 1024;

export type Headers = Readonly<Record<string, string>>;

export interface Reply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
}

/** A kept connection that the other side had closed, which says nothing about a new one. */
export class StaleConnection extends Error {}

/** One coordinator. Callers give only a path, so the password can go nowhere else, whatever a reply says. */
export class TrinoEndpoint {
  /** As of the last contact. */
  isUp = true;
  private readonly agent = new Agent({ keepAlive: true, maxFreeSockets: MAX_IDLE_SOCKETS, timeout: SILENCE_MS });
  private readonly fixedHeaders: Headers;

  constructor(
    readonly backend: TrinoBackend,
    private readonly config: LiveConfig,
    private readonly onChange: (isUp: boolean) => void = (): void => {},
  ) {
    const { host, port, user, password } = backend;
    this.fixedHeaders = {
      host: `${isIPv6(host) ? `[${host}]` : host}:${port}`,
      ...(password && { authorization: `Basic ${Buffer.from(`${user}:${password}`, 'latin1').toString('base64')}` }),
    };
    const createConnection = (_: unknown, done: (error: Error | null, socket?: Socket) => void): void => {
      this.connect().then((socket) => done(null, socket), done);
    };
    Object.assign(this.agent, { createConnection });
  }

  /** Rejects only if no whole reply came. */
  async send(method: string, path: string, headers: Headers, body?: string, signal?: AbortSignal): Promise<Reply> {
    const options = { agent: this.agent, method, path, signal, maxHeaderSize: MAX_HEADER_BYTES };
    const outgoing = request({ ...options, headers: { ...headers, ...this.fixedHeaders } });
    outgoing.on('timeout', () => outgoing.destroy(new Error(`no answer within ${SILENCE_MS} ms`)));
    try {
      const reply = await new Promise<Reply>((resolve, reject) => {
        outgoing.on('error', reject).on('response', (response) => gather(response).then(resolve, reject));
        // With a string, Node would write the headers in the body's encoding.
        outgoing.end(body === undefined ? undefined : Buffer.from(body));
      });
      if (reply.status === 200 && method === 'POST') this.setUp(true);
      return reply;
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      if (outgoing.reusedSocket && (code === 'ECONNRESET' || code === 'EPIPE')) throw new StaleConnection(message);
      if (!signal?.aborted) this.setUp(false);
      throw error;
    }
  }

  async answers(): Promise<boolean> {
    try {
      const { body } = await this.send('GET', '/v1/info', {}, undefined, AbortSignal.timeout(PING_MS));
      const { coordinator, starting } = JSON.parse(body.toString());
      this.setUp(coordinator === true && starting === false);
    } catch (error) {
      if (error instanceof StaleConnection) return this.answers();
      this.setUp(false);
    }
    return this.isUp;
  }

  closeIdleConnections(): void {
    for (const socket of Object.values(this.agent.freeSockets).flat()) socket?.destroy();
  }

  close(): void {
    this.agent.destroy();
  }

  private async connect(): Promise<Socket> {
    const { sslMode, password, sslRootCert } = this.backend;
    if (sslMode === 'disable') return this.open(false);
    const mayBePlain = (sslMode === 'prefer' || sslMode === 'allow') && !password && !sslRootCert;
    return this.open(true).catch((error: unknown) =>
      mayBePlain && error instanceof HandshakeError ? this.open(false) : Promise.reject(error),
    );
  }

  private async open(encrypted: boolean): Promise<Socket> {
    const { connectTimeoutMs } = this.config().pool;
    const plain = connect({ host: this.backend.host, port: this.backend.port, noDelay: true });
    const timer = deadline(connectTimeoutMs, () => plain.destroy(new Error(`no answer in ${connectTimeoutMs} ms`)));
    try {
      await once(plain, 'connect');
      return (encrypted ? await secure(plain, this.backend) : plain).setTimeout(SILENCE_MS);
    } catch (error) {
      plain.destroy();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  private setUp(isUp: boolean): void {
    if (isUp !== this.isUp) this.onChange(isUp);
    this.isUp = isUp;
  }
}

async function gather(response: IncomingMessage): Promise<Reply> {
  const chunks: Buffer[] = [];
  let size = 0;
  response.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_BODY_BYTES) response.destroy(new Error(`a reply is larger than ${MAX_BODY_BYTES} bytes`));
  });
  await once(response, 'end');
  return { status: response.statusCode ?? 0, headers: response.headers, body: Buffer.concat(chunks, size) };
}
