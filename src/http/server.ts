import type { AddressInfo } from 'node:net';
import { type FastifyReply, fastify } from 'fastify';
import type { Logger } from 'pino';

export interface HttpOptions {
  readonly host: string;
  readonly port: number;
  readonly log: Logger;
  /** Whether every listener accepts clients. */
  isHealthy(): boolean;
  /** Whether the default warehouse answers. */
  isReady(): Promise<boolean>;
}

export interface HttpServer {
  readonly port: number;
  close(): Promise<void>;
}

const REQUEST_TIMEOUT_MS = 30_000;
const MAX_CONNECTIONS = 1000;

export async function startHttp(options: HttpOptions): Promise<HttpServer> {
  const app = fastify({
    forceCloseConnections: true,
    requestTimeout: REQUEST_TIMEOUT_MS,
    connectionTimeout: REQUEST_TIMEOUT_MS,
  });
  app.server.maxConnections = MAX_CONNECTIONS;

  // Anyone may ask, so requests that overlap share one question to the warehouse.
  let probe: Promise<boolean> | undefined;
  const isReady = (): Promise<boolean> => {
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

  app.get('/healthz', (_, reply) => answer(reply, options.isHealthy()));
  app.get('/readyz', async (_, reply) => answer(reply, options.isHealthy() && (await isReady())));

  await app.listen({ host: options.host, port: options.port });
  return { port: (app.server.address() as AddressInfo).port, close: (): Promise<void> => app.close() };
}

function answer(reply: FastifyReply, ok: boolean): FastifyReply {
  return reply
    .code(ok ? 200 : 503)
    .header('cache-control', 'no-store')
    .send(ok ? 'ok\n' : 'unavailable\n');
}
