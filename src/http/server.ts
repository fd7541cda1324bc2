import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { SecureContext } from 'node:tls';
import type { Logger } from 'pino';
import { offerTls } from './offer-tls.js';
import { sendText } from './send.js';

export interface HttpOptions {
  readonly host: string;
  readonly port: number;
  readonly log: Logger;
  /** Whether every listener accepts clients. */
  isHealthy(): boolean;
  /** Whether the default warehouse answers. */
  isReady(): Promise<boolean>;
  /** For every response. */
  headers(): Readonly<Record<string, string>>;
  /** With one, the port takes HTTPS too. */
  certificate(): SecureContext | undefined;
  /** Answers everything but the health checks. */
  serve(request: IncomingMessage, response: ServerResponse, path: string): Promise<void>;
}

export interface HttpServer {
  readonly port: number;
  close(): Promise<void>;
}

const REQUEST_TIMEOUT_MS = 30_000;
const MAX_CONNECTIONS = 1000;
const PARSER_STATUSES: Readonly<Record<string, number>> = { HPE_HEADER_OVERFLOW: 431, ERR_HTTP_REQUEST_TIMEOUT: 408 };

export async function startHttp(options: HttpOptions): Promise<HttpServer> {
  const { log } = options;
  const isReady = sharedProbe(options);

  async function route(request: IncomingMessage, response: ServerResponse, path: string): Promise<void> {
    const isCheck = (path === '/healthz' || path === '/readyz') && ['GET', 'HEAD'].includes(request.method ?? '');
    if (!isCheck) return options.serve(request, response, path);
    const ok = options.isHealthy() && (path === '/healthz' || (await isReady()));
    sendText(response, ok ? 200 : 503, ok ? 'ok' : 'unavailable');
  }

  function onRequest(request: IncomingMessage, response: ServerResponse): void {
    for (const [name, value] of Object.entries(options.headers())) response.setHeader(name, value);
    response.setHeader('cache-control', 'no-store');
    const [path = ''] = (request.url ?? '').split('?', 1);
    route(request, response, path).catch((error: unknown) => {
      log.error({ err: error, method: request.method, path }, 'fault in an HTTP request');
      if (response.headersSent) response.destroy();
      else sendText(response, 500, 'internal error in Sluice');
    });
  }

  // Node would answer a missing Host, an unknown Expect and a malformed request itself, without the headers.
  const server = createServer({ requestTimeout: REQUEST_TIMEOUT_MS, requireHostHeader: false }, onRequest);
  server.on('checkExpectation', onRequest).on('clientError', (error, socket) => refuse(socket, error, options));
  server.timeout = REQUEST_TIMEOUT_MS;
  server.maxConnections = MAX_CONNECTIONS;
  offerTls(server, options.certificate, REQUEST_TIMEOUT_MS);
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));

  await once(server.listen({ host: options.host, port: options.port }), 'listening');
  server.on('error', (error) => log.error({ err: error }, 'cannot accept an HTTP client'));
  return {
    port: (server.address() as AddressInfo).port,
    close(): Promise<void> {
      for (const socket of sockets) socket.destroy();
      return new Promise((resolve) => server.close(() => resolve()));
    },
  };
}

/** Anyone may ask, so requests that overlap share one question to the warehouse. */
function sharedProbe(options: HttpOptions): () => Promise<boolean> {
  let probe: Promise<boolean> | undefined;
  return (): Promise<boolean> => {
    probe ??= options
      .isReady()
      .catch((error: unknown) => {
        options.log.warn({ err: error }, 'the readiness check failed');
        return false;
      })
      .finally(() => {
        probe = undefined;
      });
    return probe;
  };
}

function refuse(socket: Duplex, { code = '' }: NodeJS.ErrnoException, options: HttpOptions): void {
  const status = PARSER_STATUSES[code] ?? 400;
  const headers = Object.entries({ ...options.headers(), connection: 'close', 'content-length': 0 });
  const lines = [`HTTP/1.1 ${status} ${STATUS_CODES[status]}`, ...headers.map(([name, value]) => `${name}: ${value}`)];
  if (socket.writable) socket.write(`${lines.join('\r\n')}\r\n\r\n`);
  socket.destroy();
}
