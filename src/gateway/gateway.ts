import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { ClientActivity, PoolActivity } from '../catalog/activity.js';
import { Catalog } from '../catalog/catalog.js';
import type { Explanation } from '../catalog/sources.js';
import type { Bus } from '../cluster/bus.js';
import type { Config } from '../config/config.js';
import type { LoadedConfig } from '../config/load.js';
import { type PropertyRow, propertyRows } from '../config/property-rows.js';
import { GatewayError } from '../errors.js';
import type { FileIndexes } from '../indexes/file-indexes.js';
import type { Chore } from '../maintenance/chore.js';
import { TextReader as MysqlTextReader } from '../mysql/dialect/text-reader.js';
import type { ClientLogin as MysqlLogin } from '../mysql/login/client-login.js';
import { Listener as MysqlListener } from '../mysql/login/listener.js';
import {
  ClientSession as MysqlSession,
  type SessionHost as MysqlSessionHost,
} from '../mysql/session/client-session.js';
import { TextReader } from '../postgres/dialect/text-reader.js';
import type { ClientLogin } from '../postgres/login/client-login.js';
import { Listener } from '../postgres/login/listener.js';
import {
  ClientSession as PostgresSession,
  type SessionHost,
  type SessionWarehouse,
} from '../postgres/session/client-session.js';
import { Topology } from '../servers/topology.js';
import { SpillSpace } from '../spill/space.js';
import { Seats } from '../wire/seats.js';
import { findChores } from './chores.js';
import { type ClientSession, Clients } from './clients.js';
import { type Asker, explain } from './explain.js';
import { MysqlWarehouse } from './mysql-warehouse.js';
import type { Warehouse } from './warehouse.js';
import { Warehouses } from './warehouses.js';

/** How long the servers get to stop the statements that were still running at the end of a drain. */
const LAST_CANCELS_MS = 2000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Everything that serves SQL clients, from start to shutdown. */
export class Gateway implements SessionHost, MysqlSessionHost {
  texts!: TextReader;
  catalog!: Catalog;
  listener!: Listener;
  readonly mysqlTexts = new MysqlTextReader();
  /** Only where a warehouse is MySQL. */
  mysqlListener: MysqlListener | undefined;
  accepting = true;
  private readonly clients = new Clients();
  private readonly warehouses: Warehouses;
  private readonly topology: Topology;
  /** With each warehouse's primary as its backend. */
  private followed: Config;
  private sequence = 0;

  private constructor(
    public loaded: LoadedConfig,
    readonly log: Logger,
  ) {
    this.followed = loaded.config;
    this.topology = new Topology({
      configured: (): Config => this.loaded.config,
      log,
      bus: (): Bus | undefined => this.catalog.sources.cluster?.bus,
      isSuspended: (name): boolean => this.catalog.admission.warehouse(name).door.state === 'suspended',
      onMoved: (name): void => this.followPrimary(name),
      onLost: (name): void => void this.warehouses.get(name)?.closeIdleConnections(),
      onSilent: (name, server): void => this.warehouses.get(name)?.leaveReplica?.(server),
    });
    this.warehouses = new Warehouses(this.config, log, this.topology, {
      postgres: (): Listener => this.listener,
      mysql: (): MysqlListener => this.mysqlListener as MysqlListener,
    });
  }

  static async start(loaded: LoadedConfig, log: Logger, version: string): Promise<Gateway> {
    const gateway = new Gateway(loaded, log);
    await gateway.open(version);
    return gateway;
  }

  readonly config = (): Config => this.followed;

  nextSequence(): number {
    return ++this.sequence;
  }

  mysqlWarehouse(name: string): MysqlWarehouse {
    const warehouse = this.warehouses.get(name);
    if (warehouse instanceof MysqlWarehouse) return warehouse;
    throw removedDuringLogin(name);
  }

  onLeft(session: ClientSession, stopped: Promise<unknown>): void {
    void this.clients.remove(session, stopped);
  }

  /** A paused warehouse counts as ready, or a load balancer would tell clients of the restart that the pause hides. */
  async isReady(): Promise<boolean> {
    const name = this.catalog.defaultWarehouse();
    const { state } = this.catalog.admission.warehouse(name).door;
    return state === 'running' ? this.warehouses.answers(name) : state === 'paused';
  }

  /** If it throws, nothing has changed. */
  async reload(next: LoadedConfig): Promise<void> {
    const applyToLogins = await Promise.all(this.listeners.map((listener) => listener.prepareReload(next.config)));
    this.topology.check(next.config);
    this.loaded = next;
    this.topology.reconfigure();
    this.followed = this.topology.follow(next.config);
    for (const apply of applyToLogins) apply();
    this.catalog.reload();
    for (const warehouse of this.warehouses.reconfigure()) this.retire(warehouse);
  }

  /** Lets open transactions finish, for `drain-timeout` or until `hurry` settles, and then ends them. */
  async shutDown(hurry: Promise<unknown>): Promise<void> {
    this.accepting = false;
    for (const listener of this.listeners) listener.stopAccepting();
    const maintenance = this.catalog.sources.maintenance.close();
    const gone = this.clients.dismiss('terminating connection due to administrator command', () => true);
    await Promise.race([gone, hurry, delay(Math.min(this.config().drainTimeoutMs, LONGEST_TIMER_MS))]);
    for (const session of [...this.clients.all()]) session.terminate();
    await Promise.race([Promise.all([gone, maintenance]), delay(LAST_CANCELS_MS)]);
    await Promise.all(this.listeners.map((listener) => listener.close()));
    await Promise.all([this.warehouses.close(), this.topology.close()]);
    await Promise.all([this.catalog.close(), this.texts.close(), this.mysqlTexts.close()]);
    await SpillSpace.of(this.config).close();
  }

  private get listeners(): (Listener | MysqlListener)[] {
    return this.mysqlListener ? [this.listener, this.mysqlListener] : [this.listener];
  }

  private async open(version: string): Promise<void> {
    const { config, log, clients, warehouses } = this;
    await SpillSpace.of(config).open(log);
    await this.topology.open();
    this.followed = this.topology.follow(this.loaded.config);
    this.texts = await TextReader.create();
    this.catalog = await Catalog.open({
      config,
      log,
      version,
      topology: this.topology,
      clients: (): Iterable<ClientActivity> => clients.all(),
      clientWith: (pid: number): ClientActivity | undefined => clients.get(pid),
      cancelByKey: (pid: number, secret: number): Promise<void> => this.cancelByKey(pid, secret),
      pools: (): PoolActivity[] => warehouses.all().flatMap((warehouse) => warehouse.pools()),
      planCacheOf: (name) => warehouses.get(name)?.planCache?.activity(),
      fileIndexes: (): FileIndexes[] => warehouses.all().flatMap((warehouse) => warehouse.fileIndexes ?? []),
      warehouseIsUp: (name: string): boolean => warehouses.get(name)?.isUp ?? false,
      checkWarehouse: (name: string): Promise<boolean> => warehouses.answers(name),
      closeIdleConnections: async (name: string): Promise<void> => warehouses.get(name)?.closeIdleConnections(),
      findChores: async (name: string, signal: AbortSignal): Promise<Chore[]> => {
        const warehouse = warehouses.get(name);
        return warehouse ? findChores(warehouse, config(), signal) : [];
      },
      properties: (): PropertyRow[] => propertyRows(this.loaded),
      explain: (asker: ClientActivity, sql: string, fresh = false): Promise<Explanation> => {
        if (fresh) warehouses.get(asker.facts.warehouse)?.planner.invalidate();
        return explain(asker as PostgresSession | MysqlSession, sql, config());
      },
    });
    await warehouses.open();
    await this.topology.start();
    const seats = new Seats(() => config().maxClients);
    const common = {
      config,
      log,
      seats,
      defaultWarehouse: (user: string): string => this.catalog.defaultWarehouse(user),
    };
    if ([...config().warehouses.values()].some(({ backend }) => backend.kind === 'mysql')) {
      this.mysqlListener = await MysqlListener.start({
        ...common,
        nextPid: (): number => clients.nextPid(),
        onLogin: (login: MysqlLogin): void => void this.admitMysql(login),
      });
    }
    this.listener = await Listener.start({
      ...common,
      onLogin: (login: ClientLogin): void => void this.admit(login),
      onCancel: async (pid: number, secret: number): Promise<void> => {
        if (clients.get(pid)) await this.cancelByKey(pid, secret);
        else await this.catalog.sources.cluster?.bus.ask('cancel', { pid, secret });
      },
    });
  }

  private async cancelByKey(pid: number, secret: number): Promise<void> {
    const session = this.clients.get(pid);
    if (session instanceof PostgresSession && session.secret === secret) await session.cancel();
  }

  private followPrimary(name: string): void {
    this.followed = this.topology.follow(this.loaded.config);
    // The first check comes before the listeners.
    for (const listener of this.listeners) listener?.followServers();
    this.catalog.hotRows.counters.reconfigure();
    void this.catalog.sources.maintenance.rest(name, 'the warehouse has a new primary');
    this.warehouses.reconfigure();
  }

  private retire(warehouse: Warehouse): void {
    const { name } = warehouse.settings;
    const isItsClient = (session: ClientSession): boolean => session.warehouse === warehouse;
    const why = `terminating connection because warehouse "${name}" was moved or removed`;
    void this.catalog.sources.maintenance.rest(name, 'the warehouse was moved or removed');
    void this.clients.dismiss(why, isItsClient).then(() => this.warehouses.dispose(warehouse));
    if (this.catalog.admission.warehouse(name).door.state !== 'paused') return;
    // What the pause holds would run on the old server after a resume, or wait for ever if there can be none.
    for (const session of [...this.clients.all()]) {
      if (isItsClient(session) && !session.worksOn(name)) session.terminate();
    }
  }

  admit(login: ClientLogin): ClientActivity & Asker {
    const warehouse = this.warehouses.get(login.warehouse);
    if (!warehouse || warehouse instanceof MysqlWarehouse) throw removedDuringLogin(login.warehouse);
    return this.begin(
      new PostgresSession(this.clients.nextPid(), login, this, warehouse as Warehouse & SessionWarehouse),
    );
  }

  admitMysql(login: MysqlLogin): ClientActivity & Asker {
    return this.begin(new MysqlSession(login, this));
  }

  private begin(session: PostgresSession | MysqlSession): ClientActivity & Asker {
    const { pid, address, facts } = session;
    this.log.debug({ pid, address, user: facts.user, warehouse: facts.warehouse }, 'a client logged in');
    this.clients.add(session);
    session.start();
    return session;
  }
}

function removedDuringLogin(warehouse: string): GatewayError {
  return new GatewayError('shutting-down', `warehouse "${warehouse}" was removed during the login`);
}
