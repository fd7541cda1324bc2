import { existsSync } from 'node:fs';
import { type Config, isServer } from './config.js';
import { checkEngineValues } from './engine-checks.js';
import { contains, realPath } from './paths.js';
import { forWarehouse } from './property.js';
import { firstOfProtocol } from './protocols.js';
import type { Settings } from './settings.js';

export interface Conflict {
  /** The properties that do not fit together, the one most at fault first. */
  readonly names: readonly [string, ...string[]];
  readonly reason: string;
}

export const urlOf = (warehouse: string): string => forWarehouse('warehouse.NAME.url', warehouse);

export function crossCheck(config: Config, settings: Settings): Conflict[] {
  return [
    ...checkListeners(config),
    ...checkWarehouses(config, settings),
    ...checkServerSets(config, settings),
    ...checkFiles(config),
    ...checkEngineValues(config, settings),
  ];
}

function* checkListeners(config: Config): Iterable<Conflict> {
  const { port, mysqlPort, httpPort, tls, auth } = config;
  if (port === httpPort && port !== 0) {
    yield { names: ['http-port', 'port'], reason: `port and http-port are both ${port}` };
  }
  if (mysqlPort !== 0 && [port, httpPort].includes(mysqlPort) && firstOfProtocol(config, 'mysql')) {
    const other = mysqlPort === port ? 'port' : 'http-port';
    yield { names: ['mysql-port', other], reason: `${other} and mysql-port are both ${mysqlPort}` };
  }
  if (tls.certFile !== undefined && tls.keyFile === undefined) {
    yield { names: ['tls.cert-file', 'tls.key-file'], reason: 'needs tls.key-file' };
  }
  if (tls.keyFile !== undefined && tls.certFile === undefined) {
    yield { names: ['tls.key-file', 'tls.cert-file'], reason: 'needs tls.cert-file' };
  }
  if (tls.required && tls.certFile === undefined) {
    yield { names: ['tls.required', 'tls.cert-file'], reason: 'needs tls.cert-file and tls.key-file' };
  }
  if (auth.method === 'file' && auth.usersFile === undefined) {
    yield { names: ['auth.method', 'auth.users-file'], reason: 'the method file needs auth.users-file' };
  }
}

function* checkWarehouses({ warehouses }: Config, settings: Settings): Iterable<Conflict> {
  for (const { name, warehouse } of settings.values()) {
    if (warehouse !== undefined && !warehouses.has(warehouse)) {
      yield { names: [name, urlOf(warehouse)], reason: `there is no such warehouse: ${urlOf(warehouse)} is not set` };
    }
  }
}

function* checkServerSets({ warehouses }: Config, settings: Settings): Iterable<Conflict> {
  for (const { name, backend, servers } of warehouses.values()) {
    const named = (key: string): string => forWarehouse(`warehouse.NAME.${key}`, name);
    if (!isServer(backend) && settings.has(named('servers'))) {
      yield { names: [named('servers'), urlOf(name)], reason: 'only PostgreSQL and MySQL have several servers' };
    }
    // A replica's position and the primary's are each up to one interval old.
    if (servers?.readsOnReplicas && servers.maxLagMs > 0 && servers.maxLagMs < 3 * servers.checkIntervalMs) {
      const reason = `${named('max-replica-lag')} must be 0ms, or at least three times ${named('check-interval')}`;
      yield { names: [named('max-replica-lag'), named('check-interval')], reason };
    }
  }
}

function* checkFiles({ warehouses, embedded, dataDir, serverless }: Config): Iterable<Conflict> {
  const rootCert = serverless.backend?.sslRootCert;
  if (rootCert !== undefined && !existsSync(rootCert)) {
    yield { names: ['serverless.url'], reason: `its sslrootcert ${rootCert} does not exist` };
  }
  const owners = new Map<string, string>();
  for (const { name, backend } of warehouses.values()) {
    if (backend.kind === 'duckdb') {
      const file = realPath(backend.file);
      const owner = owners.get(file);
      if (owner === undefined) owners.set(file, name);
      else yield { names: [urlOf(name), urlOf(owner)], reason: `the warehouse ${owner} already uses ${file}` };
    } else if (backend.sslRootCert !== undefined && !existsSync(backend.sslRootCert)) {
      yield { names: [urlOf(name)], reason: `its sslrootcert ${backend.sslRootCert} does not exist` };
    }
  }
  for (const directory of embedded.allowedDirectories.filter((each) => contains(each, dataDir))) {
    yield {
      names: ['embedded.allowed-directories', 'data-dir'],
      reason: `${directory} contains the data directory ${dataDir}, so SQL could change the gateway's own files`,
    };
  }
}
