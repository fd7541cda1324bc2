import type { Logger } from 'pino';
import type { PoolActivity } from '../catalog/activity.js';
import type { LiveConfig, WarehouseConfig } from '../config/config.js';
import { DuckDbEngine } from '../engines/duckdb/engine.js';
import type { TunedClient } from '../engines/duckdb/tuning/seat.js';
import { whyNoSpill } from '../engines/duckdb/tuning/spill.js';
import type { FileIndexes } from '../indexes/file-indexes.js';
import { DuckDbPlanner } from '../postgres/dialect/planner.js';
import type { ClientLogin } from '../postgres/login/client-login.js';
import type { Client } from '../postgres/session/client.js';
import type { SessionWarehouse } from '../postgres/session/client-session.js';
import { EngineTenancy, type EngineWarehouse } from '../postgres/session/engine-tenancy.js';
import { memoryUser } from '../postgres/session/memory-user.js';
import type { Tenancy } from '../postgres/session/tenancy.js';
import type { CatalogScope, TextRow } from '../statement/plan.js';
import type { Warehouse } from './warehouse.js';

/** A DuckDB file, served from this process. It needs no pools. */
export class DuckDbWarehouse implements Warehouse, SessionWarehouse, EngineWarehouse {
  readonly scope: CatalogScope;
  isUp = true;
  catalogWriters = 0;

  private constructor(
    public settings: WarehouseConfig,
    readonly config: LiveConfig,
    readonly planner: DuckDbPlanner,
    private readonly engine: DuckDbEngine,
  ) {
    this.scope = {
      key: settings.name,
      query: (sql: string, values: readonly string[]): Promise<TextRow[]> => engine.query(sql, values),
    };
  }

  static async open(
    settings: WarehouseConfig,
    file: string,
    config: LiveConfig,
    log: Logger,
  ): Promise<DuckDbWarehouse> {
    const engine = await DuckDbEngine.open({ file, warehouse: settings.name, config, log });
    return new DuckDbWarehouse(settings, config, new DuckDbPlanner(config, log), engine);
  }

  tenancyFor(client: Client, { user, settings }: ClientLogin): Tenancy {
    const { engine } = this;
    return new EngineTenancy(client, this, settings, () =>
      engine.connect({
        user,
        database: engine.database,
        settings,
        pid: client.pid,
        values: () => client.engineValues(),
        tuned: tunedClient(client),
      }),
    );
  }

  get fileIndexes(): FileIndexes | undefined {
    return this.engine.indexes;
  }

  async releaseDatabase(): Promise<void> {}

  async closeIdleConnections(): Promise<void> {}

  async answers(): Promise<boolean> {
    this.isUp = await this.engine.query('SELECT 1', []).then(
      () => true,
      () => false,
    );
    return this.isUp;
  }

  pools(): PoolActivity[] {
    return [];
  }

  sweep(now: number): void {
    this.engine.sweep(now);
  }

  close(): Promise<void> {
    this.planner.close();
    return this.engine.close();
  }
}

function tunedClient(client: Client): TunedClient {
  const { slots, runs, engineScope } = client;
  return {
    ...memoryUser(client),
    isAdmitted(): boolean {
      if (slots.memoryLimits) return true;
      if (!slots.held || !client.tenancy.lease?.busy) return false;
      // In a pipeline, the oldest statement or the newest.
      return runs.current?.placement !== undefined || engineScope.isGoverned;
    },
    whyNoSpill: (): string | undefined => whyNoSpill(client.engineValues()),
    onProgress(percent: number): void {
      if (runs.current) runs.current.progress = percent;
    },
  };
}
