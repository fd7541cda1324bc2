import type { LiveConfig } from '../../config/config.js';
import type { EngineSession } from '../../engines/engine.js';
import type { Variance } from '../../reuse/job.js';
import type { Task } from '../../routing/task.js';
import type { CachingPlanner } from '../../statement/caching-planner.js';
import { type CatalogScope, type Plan, Residue } from '../../statement/plan.js';
import type { StatementShape } from '../../statement/shape.js';
import { serveEngine } from '../adapter/serve-engine.js';
import { detailsOf } from '../dialect/statement.js';
import { LentSite, type Site } from '../hot-rows/site.js';
import { dictionaryOf } from '../reuse/duckdb-dictionary.js';
import { varianceOnEngine } from '../reuse/engine-variance.js';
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
  /** How many open transactions have changed the catalog. */
  catalogWriters: number;
}

/** An engine in this process gives every client a session of its own, from login to the end. */
export class EngineTenancy implements Tenancy {
  readonly engine: Tenancy['engine'] = 'duckdb';
  readonly keepsNames = true;
  readonly isIrreplaceable = true;
  readonly holdsSessionLocks = false;
  readonly isAway = false;
  readonly settingsKey = undefined;
  lease: Lease | undefined = undefined;
  private changesCatalog = false;
  private left = false;
  private opened: EngineSession | undefined;
  /** A name may mean another table to this session than to the planner. */
  private hasOwnNames: boolean;
  /** Settles when a merged statement has given the session back. */
  private lent: Promise<void> | undefined = undefined;

  constructor(
    protected readonly client: Client,
    private readonly warehouse: EngineWarehouse,
    atLogin: ReadonlyMap<string, string>,
    private readonly connect: () => Promise<EngineSession>,
  ) {
    this.hasOwnNames = atLogin.has('search_path');
  }

  get sessionKey(): string {
    return `${this.client.facts.user}\0${[...this.client.parameters].sort()}`;
  }

  get stateKey(): string | undefined {
    return this.opened?.stateKey;
  }

  varianceOf(statement: StatementShape): Variance | Promise<Variance> {
    return varianceOnEngine(statement, dictionaryOf(this.warehouse));
  }

  async greet(): Promise<ReadonlyMap<string, string>> {
    this.opened = await this.connect();
    const link = serveEngine(this.opened);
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

  mergeObstacle(_plan: Plan, alone: boolean): string | undefined {
    if (!alone) return 'it is part of a transaction';
    return this.hasOwnNames ? 'its session has a search path or temporary objects of its own' : undefined;
  }

  siteFor(statement: StatementShape, plan: Plan): Site | undefined {
    const { lease, warehouse } = this;
    if (!lease?.connection.usable || lease.unsynced) return undefined;
    const isCurrent = (): boolean => warehouse.catalogWriters === 0 && this.planOf(statement) === plan;
    let giveBack!: () => void;
    this.lent = new Promise((resolve) => {
      giveBack = resolve;
    });
    return new LentSite(lease, isCurrent, giveBack);
  }

  timeLimit(): undefined {
    return undefined;
  }

  venues(): undefined {
    return undefined;
  }

  hasServerAt(_destination: string): boolean {
    return false;
  }

  acquire(): Task<Lease> {
    throw new Error('an engine session is leased from its login on');
  }

  setQueued(): void {}

  note({ text }: Step): void {
    for (const statement of text?.shape.statements ?? []) {
      if (statement.changesCatalog && !this.changesCatalog) this.warehouse.catalogWriters++;
      this.changesCatalog ||= statement.changesCatalog;
      this.hasOwnNames ||= mayChangeNames(statement);
    }
  }

  loginSettingsResetBy(): [string, string][] {
    return [];
  }

  onServerError(): void {}

  endTransaction(): undefined {
    if (!this.changesCatalog) return undefined;
    this.warehouse.planner.invalidate();
    this.warehouse.catalogWriters--;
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
    await this.lent;
    if (this.lease) await checkOut(this.lease, false);
    this.endTransaction();
  }
}

function mayChangeNames(statement: StatementShape): boolean {
  const { action, commandTag, usage } = detailsOf(statement);
  if (action.kind === 'set') return action.names.includes('search_path');
  return (
    commandTag === 'USE' ||
    (commandTag.startsWith('CREATE') && usage.residue !== Residue.None) ||
    usage.functions.some(({ name }) => name === 'set_config')
  );
}
