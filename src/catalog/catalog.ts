import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Admission } from '../admission/admission.js';
import { systemClock } from '../admission/clock.js';
import { memoryBudgets } from '../config/memory-limits.js';
import type { EngineSession } from '../engines/engine.js';
import { HotRows } from '../hot-rows/hot-rows.js';
import { Maintenance } from '../maintenance/maintenance.js';
import { SharedResults } from '../reuse/shared-results.js';
import type { ClientActivity, StatementRun } from './activity.js';
import { joinCluster, makeCluster } from './cluster/join.js';
import { defaultWarehouse } from './default-warehouse.js';
import { DefinitionStore } from './definition-store.js';
import { maintenanceHost } from './maintenance-host.js';
import { QueryLog } from './query-log/query-log.js';
import { CatalogSession } from './session/session.js';
import type { CatalogOptions, Sources } from './sources.js';
import { SystemSql } from './sql/system-sql.js';
import { Statistics } from './statistics/statistics.js';
import { warnOfSurprises } from './surprises.js';

/** What the gateway knows of itself: its definitions, its statistics and its log, and the SQL that reaches them. */
export class Catalog {
  readonly admission: Admission;
  readonly hotRows: HotRows;
  private readonly sql: SystemSql;

  private constructor(readonly sources: Sources) {
    this.admission = sources.admission;
    this.hotRows = sources.hotRows;
    this.sql = new SystemSql(sources);
    this.applyConfig();
  }

  /** The caller holds the lock on the data directory. */
  static async open(options: CatalogOptions): Promise<Catalog> {
    const { config, log } = options;
    const { dataDir } = config();
    await mkdir(dataDir, { recursive: true, mode: 0o700 });
    const cluster = await makeCluster(options);
    const onFault = (error: unknown): void => log.error({ err: error }, 'fault in a queued statement');
    const admission = new Admission(systemClock, onFault, cluster);
    const definitions = await DefinitionStore.open(join(dataDir, 'definitions.json'), admission, log);
    const queryLog = await QueryLog.open(join(dataDir, 'query-log'), config, log);
    const hotRows = await HotRows.open({ config, log, admission, definitions, clients: options.clients });
    const statistics = new Statistics(admission);
    const maintenance = new Maintenance(maintenanceHost({ ...options, admission, cluster, definitions }));
    const sharedResults = new SharedResults(config);
    const catalog = new Catalog({
      ...options,
      admission,
      cluster,
      definitions,
      hotRows,
      maintenance,
      queryLog,
      sharedResults,
      statistics,
    });
    if (cluster) await joinCluster(cluster, catalog.sources);
    return catalog;
  }

  defaultWarehouse(user?: string): string {
    return defaultWarehouse(this.sources.definitions.current, this.sources.config(), user);
  }

  session(client: ClientActivity): EngineSession {
    return new CatalogSession(this.sources, this.sql, client);
  }

  /** Call it for every finished statement. It keeps no reference to the run. */
  record(client: ClientActivity, run: StatementRun, finishedAt: number): void {
    const durationMs = finishedAt - run.arrivedAt;
    this.sources.statistics.count(client.facts, run, durationMs);
    this.sources.queryLog.consider(client, run, durationMs);
    this.hotRows.advisor.see(client, run);
  }

  reload(): void {
    this.applyConfig();
    this.hotRows.counters.reconfigure();
    void this.sources.queryLog.prune();
  }

  async close(): Promise<void> {
    await Promise.all([this.sql.close(), this.hotRows.close(), this.sources.cluster?.leave()]);
    await Promise.all([this.sources.definitions.settled(), this.sources.queryLog.close()]);
  }

  private applyConfig(): void {
    const { config, definitions, log } = this.sources;
    const { warehouses, serverless, pool } = config();
    this.admission.setMemory(memoryBudgets(config()));
    this.admission.resize({
      warehouseSlots: new Map([...warehouses].map(([name, { slots }]) => [name, slots])),
      serverlessSlots: serverless.slots,
      serverlessWaitMs: pool.waitTimeoutMs,
    });
    warnOfSurprises(definitions.current, config(), log);
  }
}
