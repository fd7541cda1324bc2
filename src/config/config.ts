import type { EngineValues } from './engine-values.js';

/** It always exists, and is the default warehouse until an admin names another. */
export const FIRST_WAREHOUSE = 'init_warehouse';

export type SslMode = 'disable' | 'allow' | 'prefer' | 'require' | 'verify-ca' | 'verify-full';

export interface PostgresBackend {
  readonly kind: 'postgres';
  /** A host name, an address, or the directory of a Unix socket. */
  readonly host: string;
  readonly port: number;
  readonly user: string;
  readonly password: string | undefined;
  readonly database: string;
  readonly sslMode: SslMode;
  /** Path of the CA file. */
  readonly sslRootCert: string | undefined;
  /** For a further server of a warehouse: the address of the URL's server, whose accounts it has. */
  readonly accountsOf?: string;
}

/** MariaDB too. `host` may be the path of a Unix socket, and `database` may be empty. */
export interface MysqlBackend extends Omit<PostgresBackend, 'kind'> {
  readonly kind: 'mysql';
}

export interface DuckDbBackend {
  readonly kind: 'duckdb';
  /** Absolute path of the database file. */
  readonly file: string;
}

/** `database` is the catalog. It and `schema` may be empty. */
export interface TrinoBackend extends Omit<PostgresBackend, 'kind'> {
  readonly kind: 'trino';
  readonly schema: string;
}

/** Those whose own protocol is relayed. */
export type ServerBackend = PostgresBackend | MysqlBackend;
export type RemoteBackend = ServerBackend | TrinoBackend;
export type Backend = RemoteBackend | DuckDbBackend;

export function isServer(backend: Backend | undefined): backend is ServerBackend {
  return backend?.kind === 'postgres' || backend?.kind === 'mysql';
}

/** A primary and its replicas, whichever is which. */
export interface ServerSetConfig {
  /** The URL's comes first. */
  readonly members: readonly ServerBackend[];
  readonly readsOnReplicas: boolean;
  readonly maxLagMs: number;
  readonly checkIntervalMs: number;
  readonly checkTimeoutMs: number;
}

/** The one in its URL. */
export function configuredBackend({ servers, backend }: WarehouseConfig): Backend {
  return servers?.members[0] ?? backend;
}

export interface WarehouseConfig {
  readonly name: string;
  /** Among several servers, a running gateway has the primary here. */
  readonly backend: Backend;
  readonly servers: ServerSetConfig | undefined;
  readonly poolSize: number;
  /** Undefined: stay under the server's own limit. */
  readonly maxConnections: number | undefined;
  readonly poolMode: 'transaction' | 'session';
  readonly slots: number;
  /** Of one node of its engine. */
  readonly nodeMemory: number | undefined;
}

/** A checked configuration. Paths are absolute, and a limit that is switched off is `Infinity`. */
export interface Config {
  readonly host: string;
  readonly port: number;
  /** Bound only if a warehouse is MySQL. */
  readonly mysqlPort: number;
  readonly httpPort: number;
  readonly dataDir: string;
  readonly logLevel: 'debug' | 'info' | 'warn' | 'error';
  readonly warehouses: ReadonlyMap<string, WarehouseConfig>;
  readonly admins: readonly string[];
  readonly maxClients: number;
  readonly maxMessageBytes: number;
  /** Named prepared statements that one client may hold. */
  readonly maxPreparedStatements: number;
  readonly loginTimeoutMs: number;
  readonly idleTransactionTimeoutMs: number;
  readonly drainTimeoutMs: number;
  readonly pool: {
    readonly waitTimeoutMs: number;
    readonly connectTimeoutMs: number;
    readonly idleTimeoutMs: number;
    readonly maxLifetimeMs: number;
    /** Prepared statements kept on one server connection. */
    readonly preparedStatements: number;
  };
  readonly serverless: {
    readonly backend: RemoteBackend | undefined;
    readonly slots: number;
    readonly catchUpTimeoutMs: number;
    /** How much of a result is held back, so that its statement can still be rerun. */
    readonly heldBytes: number;
  };
  readonly fixedPlan: { readonly enabled: boolean; readonly pipelining: boolean };
  readonly hotRows: { readonly merging: boolean; readonly maxWaiters: number; readonly transactionsPerRow: number };
  readonly cluster: { readonly redisUrl: string | undefined; readonly gatewayName: string };
  readonly counters: { readonly redisUrl: string | undefined };
  readonly lockWait: { readonly alertThreshold: number; readonly checkIntervalMs: number };
  readonly queryLog: { readonly minDurationMs: number; readonly retentionMs: number; readonly redactLiterals: boolean };
  readonly auth: {
    readonly method: 'catalog' | 'passthrough' | 'file';
    readonly usersFile: string | undefined;
    readonly hbaFile: string | undefined;
  };
  readonly tls: {
    readonly certFile: string | undefined;
    readonly keyFile: string | undefined;
    readonly required: boolean;
  };
  readonly http: {
    /** By name. Every response has them. */
    readonly headers: Readonly<Record<string, string>>;
    readonly stackTraceVisible: boolean;
    readonly sessionTimeoutMs: number;
    readonly maxResultBytes: number;
    readonly resultRetentionMs: number;
    readonly maxPageBytes: number;
  };
  readonly embedded: { readonly password: string | undefined; readonly allowedDirectories: readonly string[] };
  readonly storage: { readonly coldTables: readonly string[]; readonly coldTablespaces: readonly string[] };
  /** As the file has them. A queue or a session may override some: see a client's `engineValues`. */
  readonly engine: EngineValues;
}

/** Read it at each use, so that a reload applies at once. A reload gives a new object. */
export type LiveConfig = () => Config;
