import { isDeepStrictEqual } from 'node:util';
import { type Backend, configuredBackend } from '../../config/config.js';
import type { TableName } from '../../statement/plan.js';
import type { HotRowHost } from '../host.js';
import type { RedisLink } from './batches/redis-link.js';
import type { CounterTable } from './counter-table.js';
import { isAt, titleOf } from './definition.js';
import { Server } from './server/server.js';

/** How long the amounts that are due get to reach a server that the gateway is about to leave. */
const LAST_WRITE_MS = 5000;

/** One warehouse's tables that have a store. It stays the same object, so that a session can look at it cheaply. */
export class CounterWarehouse {
  readonly server: Server;
  tables: readonly CounterTable[] = [];
  /** Counts the reloads that have given it another URL. A session of an earlier one is on its way out. */
  generation = 0;
  private configured: Backend | undefined;
  /** The URL's server, or after a promotion its successor. */
  private followed: Backend | undefined;
  private move: Promise<void> = Promise.resolve();

  constructor(
    readonly name: string,
    private readonly host: HotRowHost,
    private readonly redis: RedisLink,
  ) {
    const settings = host.config().warehouses.get(name);
    this.configured = settings && configuredBackend(settings);
    this.followed = settings?.backend;
    this.server = new Server(this.followed, host.admission.warehouse(name).door, host.config);
  }

  /** Its amounts still go to the server of before a reload. */
  get isMoving(): boolean {
    return this.server.backend !== this.followed;
  }

  find(database: string, { schema, name }: TableName): CounterTable | undefined {
    for (const table of this.tables) {
      const { definition } = table;
      if (definition.name === name && definition.schema === schema && isAt(definition, database)) return table;
    }
    return undefined;
  }

  /** What is still due afterwards is written only if the new server has the store's markers, and is otherwise kept. */
  reconfigure(): void {
    const settings = this.host.config().warehouses.get(this.name);
    const [configured, backend] = [settings && configuredBackend(settings), settings?.backend];
    const isPromotion = isDeepStrictEqual(configured, this.configured);
    if (isPromotion && isDeepStrictEqual(backend, this.followed)) return;
    this.configured = configured;
    this.followed = backend;
    if (!isPromotion) this.generation++;
    this.move = this.move.then(async () => {
      // What an old primary took now would be lost with it.
      if (!isPromotion && !(await this.flush())) {
        this.host.log.warn({ warehouse: this.name }, 'the warehouse has moved before all its counters were written');
      }
      this.server.moveTo(backend);
      for (const table of this.tables) table.distrust();
    });
  }

  /** Settles once the gateway writes where the configuration says. */
  moved(): Promise<void> {
    return this.move;
  }

  async flush(): Promise<boolean> {
    for (const table of this.tables) table.distrust();
    const behind = this.tables.filter(({ isBehind }) => isBehind);
    return (await Promise.all(behind.map((table) => table.flush(LAST_WRITE_MS)))).every(Boolean);
  }

  /** Brings its alerts up to date. */
  readonly review = (): void => {
    const { host, name, redis } = this;
    const troubles = this.tables.flatMap(troublesOf);
    if (troubles.length > 0) host.alerts.raise('counter-write-back', name, troubles.slice(0, 5).join(' '));
    else host.alerts.clear('counter-write-back', name);
    if (redis.trouble !== undefined && this.tables.some(({ stores }) => stores.has('redis'))) {
      const remedy = 'Increments use merge, and any that only Redis holds are missing from reads, until it is back.';
      host.alerts.raise('redis', name, `Redis cannot be used: ${redis.trouble}. ${remedy}`);
    } else host.alerts.clear('redis', name);
  };
}

function troublesOf({ definition, stores }: CounterTable): string[] {
  return [...stores.values()].flatMap((store) => {
    const { isOutage, trouble } = store.writeBack;
    const [kept] = store.kept();
    const of = `Acknowledged increments of ${titleOf(definition)}`;
    const remedy = 'See sluice.counter_failures, and call sluice.resolve_counter_failure.';
    return [
      ...(kept ? [`${of} cannot be written: ${kept.reason}. ${remedy}`] : []),
      ...(isOutage ? [`${of} are waiting for the server: ${trouble}.`] : []),
    ];
  });
}
