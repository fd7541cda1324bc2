import { backendUrl } from '../backend-url.js';
import { type Config, isServer, type ServerSetConfig } from '../config.js';
import type { PropertyGroup } from '../property.js';
import { dataSize, duration } from '../quantities.js';
import { serverAddress } from '../server-address.js';
import { integer, listOf, oneOf, password, path } from '../value-types.js';
import { timeout } from './timeout.js';

function setsOf({ warehouses }: Config, warehouse?: string): ServerSetConfig[] {
  return [...warehouses.values()].flatMap(({ name, servers }) => (name === (warehouse ?? name) && servers) || []);
}

function whyAlone(config: Config, warehouse?: string): string | undefined {
  return setsOf(config, warehouse).length > 0 ? undefined : 'warehouse.NAME.servers names no second server';
}

function whyNoReplicas(config: Config, warehouse?: string): string | undefined {
  const isOn = setsOf(config, warehouse).some(({ readsOnReplicas }) => readsOnReplicas);
  return isOn ? undefined : (whyAlone(config, warehouse) ?? 'warehouse.NAME.reads is not replicas');
}

export const WAREHOUSES = {
  'warehouse.NAME.url': {
    type: backendUrl,
    whenUnset: 'init_warehouse is DuckDB on sluice.duckdb in the data directory',
    appliesTo: 'warehouse',
    effect:
      "The warehouse's server or DuckDB file. " +
      'Adding, changing or removing a DuckDB warehouse needs a restart, as does adding the first MySQL one.',
  },
  'warehouse.NAME.servers': {
    type: listOf(serverAddress),
    whenUnset: "only the URL's server",
    appliesTo: 'server',
    effect:
      "Further servers with the same data, reached with the URL's account and TLS settings. " +
      'The gateway checks them all, and follows the primary after a promotion.',
  },
  'warehouse.NAME.reads': {
    type: oneOf('primary', 'replicas'),
    default: 'primary',
    appliesTo: 'server',
    effect: 'Where autocommit reads that a queue governs run. Fixed plans and transactions always use the primary.',
    idleBecause: whyAlone,
  },
  'warehouse.NAME.max-replica-lag': {
    type: duration('0ms', '10m'),
    default: '5s',
    appliesTo: 'server',
    effect:
      "How old a replica's answer may be. A client always sees its own writes. " +
      'At 0ms each read waits until its replica has all that the primary had committed.',
    idleBecause: whyNoReplicas,
  },
  'warehouse.NAME.check-interval': {
    type: duration('20ms', '20s'),
    default: '1s',
    appliesTo: 'server',
    effect: 'How often each of its several servers is asked for its role and position.',
    idleBecause: whyAlone,
  },
  'warehouse.NAME.check-timeout': {
    type: duration('100ms', '10m'),
    default: '5s',
    appliesTo: 'server',
    effect: 'One of its several servers that is silent for this long counts as down.',
    idleBecause: whyAlone,
  },
  'warehouse.NAME.pool-size': {
    type: integer(1, 10_000),
    default: '20',
    appliesTo: 'server',
    effect:
      'Server connections for each pair of user and database. ' +
      "Those reserved for fixed plans and the gateway's own queries are extra.",
  },
  'warehouse.NAME.max-connections': {
    type: integer(1, 100_000),
    whenUnset: "below the server's own limit",
    appliesTo: 'server',
    effect: 'Server connections over all users and databases.',
  },
  'warehouse.NAME.pool-mode': {
    type: oneOf('transaction', 'session'),
    default: 'transaction',
    appliesTo: 'server',
    effect: 'Whether a client keeps its server connection until its transaction ends, or until it disconnects.',
  },
  'warehouse.NAME.slots': {
    type: integer(1, 100_000),
    whenUnset: 'no limit',
    appliesTo: 'warehouse',
    effect:
      'Statements that run at once over all its queues, which share them by weight. hg_alter_warehouse overrides it.',
  },
  'warehouse.NAME.node-memory': {
    type: dataSize('32MB', '1PB'),
    whenUnset: "on DuckDB the machine's memory; on Trino no statement waits for memory",
    appliesTo: 'warehouse',
    effect:
      "The memory of DuckDB's machine, or the heap of Trino's smallest worker. " +
      'Less memory.heap-headroom-per-node, it is what the running statements may reserve together.',
    idleBecause: ({ warehouses }, name = '') =>
      isServer(warehouses.get(name)?.backend) ? 'only DuckDB and Trino reserve memory' : undefined,
  },
} as const satisfies PropertyGroup;

export const POOLS = {
  'pool.wait-timeout': {
    type: timeout,
    default: '120s',
    appliesTo: 'warehouse',
    effect: 'How long a statement may wait for a free server connection, or for a slot on serverless, before it fails.',
  },
  'pool.connect-timeout': {
    type: timeout,
    default: '10s',
    appliesTo: 'server',
    alsoOnTrino: true,
    effect: 'How long opening a server connection and logging in to it may take.',
  },
  'pool.idle-timeout': {
    type: timeout,
    default: '10m',
    appliesTo: 'server',
    effect: 'A server connection that has been unused for this long is closed.',
  },
  'pool.max-lifetime': {
    type: timeout,
    default: '1h',
    appliesTo: 'server',
    effect: 'A server connection of this age is closed once it is free.',
  },
  'pool.prepared-statements': {
    type: integer(1, 100_000),
    default: '500',
    appliesTo: 'server',
    effect: 'Prepared statements kept on one server connection.',
  },
} as const satisfies PropertyGroup;

export const EMBEDDED = {
  'embedded.password': {
    type: password,
    whenUnset: 'made at the first start and kept in the data directory',
    appliesTo: 'duckdb',
    alsoOnTrino: true,
    needsRestart: true,
    effect: 'The password of the user sluice on DuckDB warehouses, and of the user of a trino:// URL without one.',
  },
  'embedded.allowed-directories': {
    type: listOf(path),
    default: '',
    appliesTo: 'duckdb',
    needsRestart: true,
    effect: 'SQL on DuckDB can read and write files under these directories, and nowhere else.',
  },
} as const satisfies PropertyGroup;
