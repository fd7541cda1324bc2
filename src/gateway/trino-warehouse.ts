import { isDeepStrictEqual } from 'node:util';
import { SERVERLESS } from '../admission/queue-properties.js';
import type { PoolActivity } from '../catalog/activity.js';
import type { LiveConfig, TrinoBackend, WarehouseConfig } from '../config/config.js';
import type { EngineValues } from '../config/engine-values.js';
import { TrinoEndpoint } from '../engines/trino/endpoint.js';
import { quote } from '../engines/trino/literals.js';
import { TrinoSession } from '../engines/trino/session.js';
import type { Place } from '../engines/trino/state.js';
import { TrinoPlanner } from '../postgres/dialect/trino-planner.js';
import type { ClientLogin } from '../postgres/login/client-login.js';
import type { Client } from '../postgres/session/client.js';
import type { SessionWarehouse } from '../postgres/session/client-session.js';
import type { Tenancy } from '../postgres/session/tenancy.js';
import { type TrinoHome, TrinoTenancy } from '../postgres/session/trino-tenancy.js';
import type { CatalogScope, TextRow } from '../statement/plan.js';
import type { Surroundings } from './pooled-warehouse.js';
import type { Warehouse } from './warehouse.js';

const LOOK_UP_MS = 30_000;

/** A Trino cluster. Its clients share HTTP connections, and need no pools. */
export class TrinoWarehouse implements Warehouse, SessionWarehouse, TrinoHome {
  readonly config: LiveConfig;
  readonly planner: TrinoPlanner;
  readonly endpoint: TrinoEndpoint;
  /** Its parameters are Trino's own `?`. */
  readonly scope: CatalogScope;
  catalogWriters = 0;
  private serverless: TrinoEndpoint | undefined;

  constructor(
    public settings: WarehouseConfig,
    private readonly backend: TrinoBackend,
    private readonly around: Omit<Surroundings, 'logins'>,
  ) {
    const { config, log } = around;
    this.config = config;
    this.planner = new TrinoPlanner(config, log);
    this.endpoint = new TrinoEndpoint(backend, config, (isUp) =>
      log.warn(isUp ? 'the server answers again' : 'the server does not answer'),
    );
    this.scope = {
      key: settings.name,
      query: (sql, values): Promise<TextRow[]> => {
        const bound = values.length > 0 ? `EXECUTE IMMEDIATE ${quote(sql)} USING ${values.map(quote)}` : sql;
        return this.query(bound, AbortSignal.timeout(LOOK_UP_MS));
      },
    };
  }

  get isUp(): boolean {
    return this.endpoint.isUp;
  }

  tenancyFor(client: Client, { user, database, settings }: ClientLogin): Tenancy {
    const decoded = [...settings].map(([name, value]) => [name, Buffer.from(value, 'latin1').toString()] as const);
    return new TrinoTenancy(client, this, { user, place: this.placeOf(database), settings: new Map(decoded) });
  }

  /** Runs the gateway's own SQL as the URL's account. After an abort it settles once Trino has stopped. */
  async query(sql: string, signal: AbortSignal): Promise<TextRow[]> {
    const { config, backend } = this;
    const { runner } = new TrinoSession(
      { config, endpoint: (): TrinoEndpoint => this.endpoint, values: (): EngineValues => config().engine },
      { user: backend.user, place: this.placeOf(backend.database), settings: new Map() },
    );
    return (await runner.rows({ sql, signal })).map((row) => row.map((value) => (value === null ? null : `${value}`)));
  }

  endpointAt(destination: string): TrinoEndpoint | undefined {
    if (destination !== SERVERLESS) {
      const other = this.around.neighbour(destination);
      return other instanceof TrinoWarehouse ? other.endpoint : undefined;
    }
    const { backend } = this.config().serverless;
    if (backend?.kind !== 'trino') return undefined;
    if (!isDeepStrictEqual(backend, this.serverless?.backend))
      this.serverless = new TrinoEndpoint(backend, this.config);
    return this.serverless;
  }

  follow(settings: WarehouseConfig): void {
    this.settings = settings;
  }

  async releaseDatabase(): Promise<void> {}

  async closeIdleConnections(): Promise<void> {
    this.endpoint.closeIdleConnections();
  }

  answers(): Promise<boolean> {
    return this.endpoint.answers();
  }

  pools(): PoolActivity[] {
    return [];
  }

  /** So that its cluster can scale to zero. */
  sweep(): void {
    this.serverless?.closeIdleConnections();
  }

  async close(): Promise<void> {
    this.planner.close();
    this.endpoint.close();
    this.serverless?.close();
  }

  /** A database is a catalog, or `catalog/schema`. */
  private placeOf(database: string): Place {
    const { backend } = this;
    const [catalog = '', ...schema] = database.split('/');
    return { catalog, schema: schema.join('/') || (catalog === backend.database ? backend.schema : '') };
  }
}
