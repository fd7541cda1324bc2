import type { LiveConfig } from '../../config/config.js';
import type { EngineSession } from '../../engines/engine.js';
import type { Task } from '../../routing/task.js';
import type { CachingPlanner } from '../../statement/caching-planner.js';
import type { CatalogScope, Plan } from '../../statement/plan.js';
import type { StatementShape } from '../../statement/shape.js';
import { serveEngine } from '../adapter/serve-engine.js';
import { checkOut } from '../server/check-out.js';
import { Lease } from '../server/lease.js';
import { ServerConnection } from '../server/server-connection.js';
import type { Client } from './client.js';
import type { Step } from './step.js';
import type { Tenancy } from './tenancy.js';

export interface EngineWarehouse {
  readonly config: LiveConfig;
  readonly planner: CachingPlanner;
  readonly scope: CatalogScope;
}

/** An engine in this process gives every client a session of its own, from login to the end. */
export class EngineTenancy implements Tenancy {
  readonly engine = 'duckdb';
  readonly keepsNames = true;
  readonly isIrreplaceable = true;
  readonly holdsSessionLocks = false;
  readonly isAway = false;
  readonly settingsKey = undefined;
  lease: Lease | undefined = undefined;
  private changesCatalog = false;
  private left = false;

  constructor(
    private readonly client: Client,
    private readonly warehouse: EngineWarehouse,
    private readonly connect: () => Promise<EngineSession>,
  ) {}

  async greet(): Promise<ReadonlyMap<string, string>> {
    const link = serveEngine(await this.connect());
    this.lease = new Lease(new ServerConnection(link, this.warehouse.config().pool.preparedStatements), this.client);
    if (this.left) await this.leave();
    return link.parameters;
  }

  planOf(statement: StatementShape): Plan | Promise<Plan> {
    return this.warehouse.planner.plan(statement, this.warehouse.scope);
  }

  share(): undefined {
    return undefined;
  }

  venues(): undefined {
    return undefined;
  }

  hasServerAt(): boolean {
    return false;
  }

  acquire(): Task<Lease> {
    throw new Error('an engine session is leased from its login on');
  }

  setQueued(): void {}

  note({ text }: Step): void {
    this.changesCatalog ||= text?.shape.statements.some((statement) => statement.changesCatalog) ?? false;
  }

  loginSettingsResetBy(): [string, string][] {
    return [];
  }

  onServerError(): void {}

  endTransaction(): undefined {
    if (this.changesCatalog) this.warehouse.planner.invalidate();
    this.changesCatalog = false;
    return undefined;
  }

  vacate(): void {}

  rest(): void {}

  drop(): void {
    this.lease?.connection.destroy();
  }

  async leave(): Promise<void> {
    this.left = true;
    if (this.lease) await checkOut(this.lease, false);
    this.endTransaction();
  }
}
