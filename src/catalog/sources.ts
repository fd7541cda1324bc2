import type { Logger } from 'pino';
import type { Admission } from '../admission/admission.js';
import type { Cluster } from '../cluster/cluster.js';
import type { LiveConfig } from '../config/config.js';
import type { PropertyRow } from '../config/property-rows.js';
import type { HotRows } from '../hot-rows/hot-rows.js';
import type { FileIndexes } from '../indexes/file-indexes.js';
import type { Maintenance, MaintenanceHost } from '../maintenance/maintenance.js';
import type { SharedResults } from '../reuse/shared-results.js';
import type { Topology } from '../servers/topology.js';
import type { StatementFacts } from '../statement/plan.js';
import type { RowPlan } from '../statement/rows/plan.js';
import type { ClientActivity, PoolActivity } from './activity.js';
import type { DefinitionStore } from './definition-store.js';
import type { PlanCacheActivity } from './plan-cache-activity.js';
import type { QueryLog } from './query-log/query-log.js';
import type { Statistics } from './statistics/statistics.js';

export interface Explanation {
  readonly facts: StatementFacts;
  readonly row: RowPlan | undefined;
  readonly lastingEffect: string | undefined;
  readonly fixedPlan: boolean;
  readonly tags: readonly string[];
}

/** What the catalog needs from the rest of the gateway. */
export interface CatalogOptions {
  readonly config: LiveConfig;
  readonly log: Logger;
  readonly version: string;
  readonly clients: () => Iterable<ClientActivity>;
  readonly clientWith: (pid: number) => ClientActivity | undefined;
  /** PostgreSQL's CancelRequest, for a client of this gateway. */
  readonly cancelByKey: (pid: number, secret: number) => Promise<void>;
  readonly topology: Topology;
  readonly pools: () => Iterable<PoolActivity>;
  readonly planCacheOf?: (warehouse: string) => PlanCacheActivity | undefined;
  readonly fileIndexes?: () => readonly FileIndexes[];
  readonly warehouseIsUp: (name: string) => boolean;
  /** Asks its server, to bring `warehouseIsUp` up to date. */
  readonly checkWarehouse: (name: string) => Promise<unknown>;
  readonly closeIdleConnections: (warehouse: string) => Promise<void>;
  readonly findChores: MaintenanceHost['findChores'];
  readonly properties: () => readonly PropertyRow[];
  /** `fresh`: nothing that was learnt of the server's catalog before now is used. */
  readonly explain: (client: ClientActivity, sql: string, fresh?: boolean) => Promise<Explanation>;
}

/** Everything that procedures and system tables work from. */
export interface Sources extends CatalogOptions {
  readonly admission: Admission;
  /** Undefined for a gateway that works alone. */
  readonly cluster: Cluster | undefined;
  readonly definitions: DefinitionStore;
  readonly hotRows: HotRows;
  readonly maintenance: Maintenance;
  readonly queryLog: QueryLog;
  readonly sharedResults: SharedResults;
  readonly statistics: Statistics;
}
