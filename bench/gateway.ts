import { join } from 'node:path';
import { Endpoint, type Login } from '../test/support/endpoint.js';
import { freePort } from '../test/support/ports.js';
import { PROJECT_DIR } from '../test/support/programs.js';
import { type Daemon, startDaemon } from './daemon.js';

export interface GatewayDaemon extends Daemon {
  readonly consoleUrl: string;
}

/** Runs `sluice serve` as users do, on a data directory of its own. */
export async function serve(flags: readonly string[], profileDir: string | undefined): Promise<GatewayDaemon> {
  const httpPort = await freePort();
  const consoleUrl = `http://127.0.0.1:${httpPort}/`;
  const daemon = await startDaemon({
    command: process.execPath,
    args: (dir) => [
      ...(profileDir === undefined ? [] : ['--cpu-prof', `--cpu-prof-dir=${profileDir}`]),
      ...[join(PROJECT_DIR, 'bin/sluice.cjs'), 'serve', '--data-dir', join(dir, 'data')],
      ...['--http-port', String(httpPort), ...flags],
    ],
    isUp: async () => (await fetch(`${consoleUrl}healthz`, { method: 'HEAD' })).ok,
  });
  return { consoleUrl, ...daemon };
}

/** For PostgreSQL clients. */
export async function startGateway(
  { flags, login }: { readonly flags: readonly string[]; readonly login: Login },
  profileDir: string | undefined,
): Promise<GatewayDaemon & { readonly endpoint: Endpoint }> {
  const endpoint = new Endpoint(await freePort(), login);
  return { endpoint, ...(await serve([...flags, '--port', String(endpoint.port)], profileDir)) };
}
