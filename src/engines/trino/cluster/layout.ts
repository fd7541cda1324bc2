import { join } from 'node:path';
import { ConfigError } from '../../../config/config-error.js';
import type { LoadedConfig } from '../../../config/load.js';
import { about, readValue } from '../../../config/settings.js';

export interface TrinoNode {
  /** Its id, and the name of its folder. */
  readonly name: string;
  readonly isCoordinator: boolean;
  readonly port: number;
  readonly dataDir: string;
}

/** Which nodes a cluster has, and where. */
export interface Layout {
  /** Absolute. */
  readonly dir: string;
  /** The coordinator first. */
  readonly nodes: readonly [TrinoNode, ...TrinoNode[]];
  readonly coordinatorHost: string;
  /** Set when the cluster stays on one machine. */
  readonly loopback: string | undefined;
}

const DEFAULT_PORT = 8080;

/** Throws `ConfigError`. */
export function layOut(dir: string, workers: number, loaded: LoadedConfig): Layout {
  const { settings } = loaded;
  const discovery = readValue(settings, 'discovery.uri');
  if (discovery?.protocol === 'https:') {
    const reason =
      'trino-config does not write certificates for TLS between nodes. Give the http:// address, ' +
      'then set internal-communication.https.required and the HTTPS lines in the folders yourself';
    throw new ConfigError([about(settings, 'discovery.uri', reason)]);
  }
  const port =
    Number(discovery?.port) || (readValue(settings, 'http-server.http.port') ?? warehousePort(loaded) ?? DEFAULT_PORT);
  if (port + workers > 65_535) throw new ConfigError([`there are not ${workers} ports for workers after ${port}`]);
  const dataDirs = readValue(settings, 'node.data-dir');
  const node = (name: string, index: number): TrinoNode => ({
    name,
    isCoordinator: index === 0,
    port: port + index,
    dataDir: dataDirs === undefined ? join(dir, name, 'data') : join(dataDirs, name),
  });
  const host = discovery?.hostname ?? 'localhost';
  const coordinatorHost = host === 'localhost' ? '127.0.0.1' : host;
  return {
    dir,
    nodes: [node('coordinator', 0), ...Array.from({ length: workers }, (_, at) => node(`worker-${at + 1}`, at + 1))],
    coordinatorHost,
    loopback: /^(127\.[\d.]+|\[::1\])$/.test(coordinatorHost) ? coordinatorHost.replace(/[[\]]/g, '') : undefined,
  };
}

function warehousePort({ config }: LoadedConfig): number | undefined {
  for (const { backend } of config.warehouses.values()) {
    if (backend.kind === 'trino' && backend.sslMode === 'disable') return backend.port;
  }
  return undefined;
}
