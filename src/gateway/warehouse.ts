import type { PoolActivity } from '../catalog/activity.js';
import type { PlanCacheActivity } from '../catalog/plan-cache-activity.js';
import type { WarehouseConfig } from '../config/config.js';
import type { FileIndexes } from '../indexes/file-indexes.js';
import type { ServerSet } from '../servers/server-set.js';
import type { WatchedServer } from '../servers/watched-server.js';
import type { CachingPlanner } from '../statement/caching-planner.js';

/** A running warehouse. A reload that gives it another URL replaces it. */
export interface Warehouse {
  readonly settings: WarehouseConfig;
  readonly planner: CachingPlanner;
  readonly planCache?: { activity(): PlanCacheActivity };
  readonly fileIndexes?: FileIndexes | undefined;
  /** As of the last contact. */
  readonly isUp: boolean;
  /** Takes on the settings of a reload, or of a new primary. */
  follow(settings: WarehouseConfig, servers: ServerSet | undefined): void;
  leaveReplica?(replica: WatchedServer): void;
  /** Asks the backend now. */
  answers(): Promise<boolean>;
  /** Also each busy one, as it comes back. */
  closeIdleConnections(): Promise<void>;
  pools(): PoolActivity[];
  /** Applies the time limits. */
  sweep(now: number): void;
  close(): Promise<void>;
}
