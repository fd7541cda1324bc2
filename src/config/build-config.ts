import { hostname } from 'node:os';
import { join } from 'node:path';
import {
  type Backend,
  type Config,
  FIRST_WAREHOUSE,
  isServer,
  type ServerSetConfig,
  type WarehouseConfig,
} from './config.js';
import { readEngineValues } from './engine-values.js';
import type { ValueOf } from './property.js';
import { HEADERS } from './registry/http.js';
import type { PropertyName, Registry } from './registry/index.js';
import { addressOf, serverAt } from './server-address.js';
import { readValue, type Settings } from './settings.js';

export function buildConfig(settings: Settings): Config {
  const get = <Name extends PropertyName>(name: Name): ValueOf<Registry[Name]> => readValue(settings, name);
  return {
    host: get('host'),
    port: get('port'),
    mysqlPort: get('mysql-port'),
    httpPort: get('http-port'),
    dataDir: get('data-dir'),
    logLevel: get('log.level'),
    warehouses: buildWarehouses(settings),
    admins: get('openlookeng.admins'),
    maxClients: get('max-clients'),
    maxMessageBytes: get('max-message-size'),
    maxPreparedStatements: get('max-prepared-statements'),
    loginTimeoutMs: get('login-timeout'),
    idleTransactionTimeoutMs: get('idle-transaction-timeout'),
    drainTimeoutMs: get('shutdown.drain-timeout'),
    pool: {
      waitTimeoutMs: get('pool.wait-timeout'),
      connectTimeoutMs: get('pool.connect-timeout'),
      idleTimeoutMs: get('pool.idle-timeout'),
      maxLifetimeMs: get('pool.max-lifetime'),
      preparedStatements: get('pool.prepared-statements'),
    },
    serverless: {
      backend: get('serverless.url'),
      slots: get('serverless.slots') ?? (get('serverless.url') ? 4 : 2),
      catchUpTimeoutMs: get('serverless.catch-up-timeout'),
      heldBytes: get('sink.max-buffer-size'),
    },
    fixedPlan: { enabled: get('fixed-plan.enabled'), pipelining: get('fixed-plan.pipelining') },
    hotRows: {
      merging: get('hot-rows.merging'),
      maxWaiters: get('hot-rows.max-waiters'),
      transactionsPerRow: get('hot-rows.transactions-per-row'),
    },
    cluster: {
      redisUrl: get('cluster.redis-url'),
      gatewayName: get('cluster.gateway-name') ?? `${hostname()}:${get('port')}`,
    },
    counters: { redisUrl: get('counters.redis-url') },
    lockWait: { alertThreshold: get('lock-wait.alert-threshold'), checkIntervalMs: get('lock-wait.check-interval') },
    queryLog: {
      minDurationMs: get('query-log.min-duration'),
      retentionMs: get('query-log.retention'),
      redactLiterals: get('query-log.redact-literals'),
    },
    auth: { method: get('auth.method'), usersFile: get('auth.users-file'), hbaFile: get('auth.hba-file') },
    tls: { certFile: get('tls.cert-file'), keyFile: get('tls.key-file'), required: get('tls.required') },
    http: {
      headers: Object.fromEntries(HEADERS.map((name) => [name, get(`http-header.${name}`)])),
      stackTraceVisible: get('stack-trace-visible'),
      sessionTimeoutMs: get('console.session-timeout'),
      maxResultBytes: get('console.max-result-size'),
      resultRetentionMs: get('console.result-retention'),
      maxPageBytes: get('exchange.max-response-size'),
    },
    embedded: { password: get('embedded.password'), allowedDirectories: get('embedded.allowed-directories') },
    storage: { coldTables: get('storage.cold-tables'), coldTablespaces: get('storage.cold-tablespaces') },
    engine: readEngineValues(settings),
  };
}

function buildWarehouses(settings: Settings): Map<string, WarehouseConfig> {
  const embedded: Backend = { kind: 'duckdb', file: join(readValue(settings, 'data-dir'), 'sluice.duckdb') };
  const names = new Set([FIRST_WAREHOUSE, ...[...settings.values()].flatMap((setting) => setting.warehouse ?? [])]);
  const warehouses = new Map<string, WarehouseConfig>();
  for (const name of names) {
    const backend =
      readValue(settings, 'warehouse.NAME.url', name) ?? (name === FIRST_WAREHOUSE ? embedded : undefined);
    if (backend === undefined) continue;
    warehouses.set(name, {
      name,
      backend,
      servers: buildServerSet(settings, name, backend),
      poolSize: readValue(settings, 'warehouse.NAME.pool-size', name),
      maxConnections: readValue(settings, 'warehouse.NAME.max-connections', name),
      poolMode: readValue(settings, 'warehouse.NAME.pool-mode', name),
      slots: readValue(settings, 'warehouse.NAME.slots', name) ?? Number.POSITIVE_INFINITY,
      nodeMemory: readValue(settings, 'warehouse.NAME.node-memory', name),
    });
  }
  return warehouses;
}

function buildServerSet(settings: Settings, name: string, backend: Backend): ServerSetConfig | undefined {
  if (!isServer(backend)) return undefined;
  const listed = (readValue(settings, 'warehouse.NAME.servers', name) ?? []).map((text) => serverAt(backend, text));
  const others = new Map(listed.map((server) => [addressOf(server), server]));
  others.delete(addressOf(backend));
  if (others.size === 0) return undefined;
  return {
    members: [backend, ...others.values()],
    readsOnReplicas: readValue(settings, 'warehouse.NAME.reads', name) === 'replicas',
    maxLagMs: readValue(settings, 'warehouse.NAME.max-replica-lag', name),
    checkIntervalMs: readValue(settings, 'warehouse.NAME.check-interval', name),
    checkTimeoutMs: readValue(settings, 'warehouse.NAME.check-timeout', name),
  };
}
