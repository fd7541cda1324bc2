import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { type HttpOptions, startHttp } from '../../src/http/server.js';

async function start(options: Partial<HttpOptions> = {}) {
  const server = await startHttp({
    host: '127.0.0.1',
    port: 0,
    log: pino({ level: 'silent' }),
    isHealthy: () => true,
    isReady: async () => true,
    headers: () => ({}),
    certificate: () => undefined,
    serve: async (_, response) => void response.writeHead(404).end(),
    ...options,
  });
  onTestFinished(() => server.close());
  return { ...server, status: async (path: string) => (await fetch(`http://127.0.0.1:${server.port}${path}`)).status };
}

test('/healthz follows the listeners, and /readyz the warehouse too', async () => {
  const state = { healthy: false, ready: true };
  const { status } = await start({ isHealthy: () => state.healthy, isReady: async () => state.ready });
  const both = async () => [await status('/healthz'), await status('/readyz')];
  expect(await both()).toEqual([503, 503]);
  state.healthy = true;
  expect(await both()).toEqual([200, 200]);
  state.ready = false;
  expect(await both()).toEqual([200, 503]);
  expect(await status('/other')).toBe(404);
});

test('a readiness check that fails means not ready', async () => {
  const { status } = await start({ isReady: () => Promise.reject(new Error('down')) });
  expect(await status('/readyz')).toBe(503);
});

test('overlapping requests ask the warehouse once', async () => {
  let arrived = 0;
  let asked = 0;
  let release = (_ready: boolean) => {};
  const { status } = await start({
    isHealthy: () => {
      if (++arrived === 5) setImmediate(() => release(true));
      return true;
    },
    isReady: () => {
      asked++;
      return new Promise((resolve) => {
        release = resolve;
      });
    },
  });
  expect(await Promise.all(Array.from({ length: 5 }, () => status('/readyz')))).toEqual(Array(5).fill(200));
  expect(asked).toBe(1);
});

test('a port in use fails the start', async () => {
  await expect(start({ port: (await start()).port })).rejects.toThrow('EADDRINUSE');
});
