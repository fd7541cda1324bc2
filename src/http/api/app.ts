import type { RequestListener } from 'node:http';
import { type FastifyInstance, type FastifyReply, type FastifyRequest, fastify } from 'fastify';
import { z } from 'zod';
import { notAdmin } from '../../catalog/access.js';
import type { Gateway } from '../../gateway/gateway.js';
import { Statements } from '../editor/statements.js';
import { refuseCrossSite } from '../login/cross-site.js';
import { identify, originOf } from '../login/identify.js';
import { Logins } from '../login/logins.js';
import { LockReports } from '../monitor/lock-reports.js';
import type { Monitor } from '../monitor/monitor.js';
import { isEncrypted } from '../offer-tls.js';
import { LogReader } from '../query-log/log-reader.js';
import { ApiError } from './api-error.js';
import { Caller } from './caller.js';
import type { Route } from './contract/common.js';
import { ROUTES, type RouteName } from './contract/index.js';
import { asApiError, failureOf, validated } from './failures.js';
import type { Services } from './handler.js';
import { HANDLERS } from './handlers/index.js';

/** Room for the longest SQL text, were every character escaped. */
const MAX_BODY_BYTES = 2 * 1024 * 1024;
const MAX_ANONYMOUS_BODY_BYTES = 64 * 1024;
/** Were it ignored, `?preview=true` would make the very change that it was meant to show. */
const NO_QUERY = z.strictObject({});

export async function createApi(gateway: Gateway, monitor: Monitor): Promise<RequestListener> {
  const { sources } = gateway.catalog;
  const logins = new Logins(gateway, () => monitor.failedLogins++);
  const services = {
    sources,
    monitor,
    logins,
    lockReports: new LockReports(sources.hotRows.locks),
    logReader: new LogReader(sources),
    statements: new Statements(sources),
  };
  const app = fastify({
    frameworkErrors: (error, request, reply): void =>
      refuse(gateway, new ApiError(400, error.message, { field: 'url' }), request, reply),
  });
  // A form of another site can send plain text without asking first, but not JSON.
  app.removeContentTypeParser('text/plain');
  app.setErrorHandler((error, request, reply) => refuse(gateway, error, request, reply));
  app.setNotFoundHandler(() => {
    throw new ApiError(404, 'there is no such route: /api/openapi.json lists them', { field: 'url' });
  });
  app.addHook('onRequest', async ({ raw }) => {
    refuseCrossSite(raw.headers);
    if (gateway.config().tls.required && !isEncrypted(raw)) {
      throw new ApiError(403, 'this gateway requires HTTPS (tls.required)');
    }
  });
  for (const name of Object.keys(ROUTES) as RouteName[]) register(app, name, gateway, services);
  await app.ready();
  return (request, response): void => app.routing(request, response);
}

function register(app: FastifyInstance, name: RouteName, gateway: Gateway, services: Services): void {
  const route: Route = ROUTES[name];
  const [method, url] = name.split(' ') as [string, string];
  const callers = new WeakMap<FastifyRequest, Caller>();
  app.route({
    method,
    url,
    bodyLimit: route.access === 'anyone' ? MAX_ANONYMOUS_BODY_BYTES : MAX_BODY_BYTES,
    // Before the body is read, so that a stranger cannot make the gateway parse one.
    async onRequest(request, reply): Promise<void> {
      if (route.access === 'anyone') return;
      const pass = await identify(request.raw, services.logins, gateway.config());
      const caller = new Caller(gateway, pass, originOf(request.raw));
      if (route.access === 'admin' && !caller.isAdmin) throw notAdmin(caller, `use ${name}`);
      reply.raw.once('close', () => reply.raw.writableFinished || caller.terminate());
      callers.set(request, caller);
    },
    async handler(request, reply): Promise<unknown> {
      const parts = (['params', 'query', 'body'] as const).map((part) => {
        const schema = route[part] ?? (part === 'query' ? NO_QUERY : undefined);
        return [part, schema && validated(schema, request[part], part)];
      });
      // A pause waits for running work, for longer than a connection may otherwise be silent.
      if (route.access === 'admin' && route.body) request.raw.socket.setTimeout(0);
      const context = { ...services, ...Object.fromEntries(parts), request, reply, caller: callers.get(request) };
      return HANDLERS[name](context);
    },
  });
}

function refuse(gateway: Gateway, cause: unknown, request: FastifyRequest, reply: FastifyReply): void {
  const error = asApiError(cause) ?? new ApiError(500, "internal error in Sluice: see the gateway's log");
  const { status, notes } = error;
  const place = { method: request.method, route: request.routeOptions.url, address: request.socket.remoteAddress };
  if (status === 500) gateway.log.error({ ...place, err: cause }, 'fault in an HTTP request');
  else gateway.log[status === 403 ? 'info' : 'debug']({ ...place, status, field: notes.field }, 'HTTP request refused');
  if (notes.retryAfterSec !== undefined) reply.header('retry-after', notes.retryAfterSec);
  // To a page's own request, the challenge would open the browser's dialog over the login form.
  if (status === 401 && !request.headers['x-requested-with']) {
    reply.header('www-authenticate', 'Basic realm="Sluice", charset="UTF-8"');
  }
  const stack = gateway.config().http.stackTraceVisible ? (cause as Error).stack : undefined;
  reply.code(status).type('application/json').send(failureOf(error, stack));
}
