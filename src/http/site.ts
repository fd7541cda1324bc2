import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import type { SecureContext } from 'node:tls';
import type { Gateway } from '../gateway/gateway.js';
import { Monitor } from './monitor/monitor.js';
import { isEncrypted } from './offer-tls.js';
import { servePage } from './pages.js';
import { send, sendText } from './send.js';
import { type HttpServer, startHttp } from './server.js';

/** Serves the console, its API and the metrics. Their libraries load at first use, which keeps start-up short. */
export async function startSite(gateway: Gateway): Promise<HttpServer> {
  const { config, log, catalog } = gateway;
  const monitor = await Monitor.start(catalog.sources);
  let api: Promise<RequestListener> | undefined;

  async function serve(request: IncomingMessage, response: ServerResponse, path: string): Promise<void> {
    if (path.startsWith('/api/')) {
      api ??= import('./api/app.js').then(({ createApi }) => createApi(gateway, monitor));
      return (await api)(request, response);
    }
    if (request.method !== 'GET' && request.method !== 'HEAD') {
      return sendText(response.setHeader('allow', 'GET, HEAD'), 405, 'method not allowed');
    }
    if (path === '/metrics') {
      const [{ collect }] = await Promise.all([import('./metrics/registry.js'), monitor.checkServers()]);
      const registry = collect(catalog.sources, monitor);
      return send(response, 200, registry.contentType, await registry.metrics());
    }
    const { host = '' } = request.headers;
    if (config().tls.required && !isEncrypted(request) && /^[\w.:[\]-]+$/.test(host)) {
      return sendText(response.setHeader('location', `https://${host}/`), 307, 'this gateway requires HTTPS');
    }
    return servePage(request, response, path);
  }

  const server = await startHttp({
    host: config().host,
    port: config().httpPort,
    log,
    isHealthy: (): boolean => gateway.accepting,
    isReady: (): Promise<boolean> => gateway.isReady(),
    headers: (): Readonly<Record<string, string>> => config().http.headers,
    certificate: (): SecureContext | undefined => gateway.listener.certificate?.context,
    serve,
  });
  return {
    port: server.port,
    close: async (): Promise<void> => void (await Promise.all([server.close(), monitor.stop()])),
  };
}
