import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { PoolActivity } from '../catalog/activity.js';
import type { LiveConfig, WarehouseConfig } from '../config/config.js';
import { DuckDbEngine, type DuckDbOptions } from '../engines/duckdb/engine.js';
import type { TunedClient } from '../engines/duckdb/tuning/seat.js';
import { whyNoSpill } from '../engines/duckdb/tuning/spill.js';
import type { FileIndexes } from '../indexes/file-indexes.js';
import { DuckDbPlanner } from '../postgres/dialect/duckdb-planner.js';
import type { ClientLogin } from '../postgres/login/client-login.js';
import type { Client } from '../postgres/session/client.js';
import type { SessionWarehouse } from '../postgres/session/client-session.js';
import { EngineTenancy, type EngineWarehouse } from '../postgres/session/engine-tenancy.js';
import { memoryUser } from '../postgres/session/memory-user.js';
import type { Tenancy } from '../postgres/session/tenancy.js';
import type { CatalogScope, TextRow } from '../statement/plan.js';
import type { Warehouse } from './warehouse.js';

const REOPEN_EVERY_MS = 1000;

/** A DuckDB file, served from this process. It needs no pools. */
export class DuckDbWarehouse implements Warehouse, SessionWarehouse, EngineWarehouse {
  readonly scope: CatalogScope;
  isUp = true;
  catalogWriters = 0;
  readonly config: LiveConfig;
  readonly planner: DuckDbPlanner;
  private readonly tenancies = new Set<Tenancy>();
  private reopening: Promise<void> | undefined;
  private isClosed = false;

  private constructor(
    public settings: WarehouseConfig,
    private readonly options: DuckDbOptions,
    private engine: DuckDbEngine,
  ) {
    this.config = options.config;
    this.planner = new DuckDbPlanner(options.config, options.log);
    this.scope = {
      key: settings.name,
      query: (sql: string, values: readonly string[]): Promise<TextRow[]> => this.engine.query(sql, values),
    };
  }

  static async open(
    settings: WarehouseConfig,
    file: string,
    config: LiveConfig,
    log: Logger,
  ): Promise<DuckDbWarehouse> {
    const options = { file, warehouse: settings.name, config, log };
    return new DuckDbWarehouse(settings, options, await DuckDbEngine.open(options));
  }

  tenancyFor(client: Client, { user, settings }: ClientLogin): Tenancy {
    const tenancy: Tenancy = new EngineTenancy(client, this, settings, () => {
      this.tenancies.add(tenancy);
      return this.engine
        .connect({
          user,
          database: this.engine.database,
          settings,
          pid: client.pid,
          values: () => client.engineValues(),
          tuned: tunedClient(client),
          onClosed: () => this.tenancies.delete(tenancy),
        })
        .catch((error: unknown) => {
          this.tenancies.delete(tenancy);
          throw error;
        });
    });
    return tenancy;
  }

  get fileIndexes(): FileIndexes | undefined {
    return this.engine.indexes;
  }

  follow(settings: WarehouseConfig): void {
    this.settings = settings;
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
    if (!this.engine.fatal) this.engine.sweep(now);
    else if (!this.isClosed) this.reopening ??= this.reopen();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.planner.close();
    await this.reopening;
    await this.engine.close();
  }

  /** As after a server's crash, its clients lose their sessions, and the log brings back every commit. */
  private async reopen(): Promise<void> {
    const { log } = this.options;
    log.warn({ cause: this.engine.fatal?.message }, 'DuckDB has given up after an error, and is opened again');
    this.isUp = false;
    for (const tenancy of this.tenancies) tenancy.drop();
    await this.engine.close();
    for (let complaint: string | undefined; this.engine.fatal && !this.isClosed; ) {
      try {
        this.engine = await DuckDbEngine.open(this.options);
      } catch (error) {
        const { message } = error as Error;
        if (message !== complaint) log.warn(message);
        complaint = message;
        await delay(REOPEN_EVERY_MS);
      }
    }
    this.planner.invalidate();
    this.isUp = !this.engine.fatal;
    this.reopening = undefined;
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
