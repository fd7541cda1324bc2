import type { ClientFacts } from '../../admission/ticket.js';
import { Serial } from '../../catalog/serial.js';
import { GatewayError } from '../../errors.js';
import { messageOf, ServerFailure } from '../../own-connections/connection.js';
import type { RowTable } from '../../statement/rows/table.js';
import type { HotRowHost } from '../host.js';
import { NO_APPEND_ONLY, RedisLink } from './batches/redis-link.js';
import { type Choice, refusal, withChoice, withoutStore } from './choice.js';
import { CounterTable } from './counter-table.js';
import { CounterWarehouse } from './counter-warehouse.js';
import {
  type CounterTableDefinition,
  type EarlyStrategy,
  isAt,
  isEarly,
  isSameTable,
  leftoversOf,
  storesOf,
  type TablePlace,
} from './definition.js';
import { Session } from './session.js';
import { Site } from './site.js';
import type { Resolution, Store } from './store.js';
import { installStore, openStore, type StoreMaker } from './stores.js';
import type { CounterClient, CounterSession, Strategies, StrategyName } from './strategy.js';
import { BRIEF_MS } from './write-back.js';

const MAX_TABLES = 1000;
const TIDY_EVERY_MS = 100;
const TIDY_AFTER_FAILURE_MS = 2000;

/** The counters that have a strategy of their own, kept in step with the stored definitions. */
export class Counters implements Strategies {
  readonly redis: RedisLink;
  private readonly warehouses = new Map<string, CounterWarehouse>();
  private readonly changes = new Serial();
  private tidyTimer: NodeJS.Timeout | undefined;
  private isClosed = false;

  private constructor(private readonly host: HotRowHost) {
    this.redis = new RedisLink(host.config().counters.redisUrl, host.log, () => {
      for (const warehouse of this.warehouses.values()) warehouse.review();
    });
  }

  /** It does not wait for any server. Rejects if a journal cannot be read. */
  static async open(host: HotRowHost): Promise<Counters> {
    const counters = new Counters(host);
    for (const definition of counters.definitions) {
      for (const strategy of storesOf(definition)) {
        const maker = await openStore(strategy, definition.stores[strategy] ?? '', host, counters.redis);
        counters.addStore(definition, strategy, maker);
      }
    }
    counters.tidyIn(0);
    return counters;
  }

  get definitions(): readonly CounterTableDefinition[] {
    return this.host.definitions.current.counterTables ?? [];
  }

  /** Those that have a store. */
  get tables(): CounterTable[] {
    return [...this.warehouses.values()].flatMap(({ tables }) => tables);
  }

  tableAt(place: TablePlace): CounterTable | undefined {
    return this.tables.find(({ definition }) => isSameTable(definition, place));
  }

  sessionOf(client: CounterClient): CounterSession {
    return new Session(client, this.warehouse(client.facts.warehouse), this.host);
  }

  strategyOf(where: Pick<ClientFacts, 'warehouse' | 'database'>, table: RowTable, column: string): StrategyName {
    for (const each of this.definitions) {
      if (each.name !== table.name || each.schema !== table.schema) continue;
      if (each.warehouse !== where.warehouse || !isAt(each, where.database)) continue;
      return each.counters.find((counter) => counter.column === column)?.strategy ?? 'merge';
    }
    return 'merge';
  }

  /** Gives its warnings. The store of the strategy that was left goes once it is empty. */
  choose(choice: Choice): Promise<string[]> {
    return this.changes.run(async () => {
      const { place, counter } = choice;
      const { strategy, column } = counter;
      const before = this.definitions.find((each) => isSameTable(each, place));
      const next = withChoice(before, choice);
      if (!before && this.definitions.length >= MAX_TABLES) {
        throw new GatewayError('limit-exceeded', `${MAX_TABLES} tables, the limit, have counter strategies`);
      }
      const warnings = strategy === 'redis' ? await this.checkRedis(choice) : [];
      let maker: StoreMaker | undefined;
      if (isEarly(strategy)) {
        const warehouse = this.warehouse(place.warehouse);
        const { state } = warehouse.server.door;
        if (state !== 'running') throw refusal(choice, `warehouse ${place.warehouse} is ${state}`);
        await warehouse.moved();
        await installStore(new Site(next, warehouse.server), strategy, column).catch((error: unknown) => {
          throw error instanceof ServerFailure
            ? refusal(choice, `as the backend URL's account: ${error.message}`)
            : error;
        });
        if (!before?.stores[strategy]) {
          maker = await openStore(strategy, next.stores[strategy] ?? '', this.host, this.redis).catch(
            (error: unknown) => {
              throw new GatewayError('storage-failure', `could not make a journal: ${messageOf(error)}`);
            },
          );
        }
      }
      await this.define(next).catch(async (error: unknown) => {
        await maker?.discard?.().catch(() => {});
        throw error;
      });
      // A new store is in force only after its first round, in which it looks for amounts of an earlier run.
      if (maker && isEarly(strategy)) await this.addStore(next, strategy, maker).writeBack.flush(BRIEF_MS);
      this.tidyIn(0);
      return warnings;
    });
  }

  /** One at a time, so that a retry and a discard of the same amounts cannot both succeed. */
  resolve(table: CounterTable, store: Store, id: string, resolution: Resolution): Promise<void> {
    return this.changes.run(async () => {
      const { door } = table.site.server;
      if (door.state !== 'running') throw new Error(`warehouse ${door.warehouse} is ${door.state}`);
      await this.warehouse(door.warehouse).moved();
      await store.resolve(id, resolution);
      table.distrust();
      table.review();
    });
  }

  /** Writes what is due and leaves the server alone. Call when the warehouse has been paused or suspended. */
  async rest(name: string): Promise<void> {
    const warehouse = this.warehouses.get(name);
    await warehouse?.flush();
    await warehouse?.server.closeIdle();
  }

  /** Call after a reload. */
  reconfigure(): void {
    for (const warehouse of this.warehouses.values()) warehouse.reconfigure();
  }

  /** Call once the clients have left. What cannot be written now is found at the next start. */
  async close(): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.tidyTimer);
    const warehouses = [...this.warehouses.values()];
    const running = warehouses.filter(({ server }) => server.door.state === 'running');
    await Promise.all([this.changes.run(async () => {}), ...running.map((warehouse) => warehouse.flush())]);
    await Promise.all(this.tables.flatMap(({ stores }) => [...stores.values()].map((store) => store.close())));
    await Promise.all(warehouses.map(({ server }) => server.closeIdle()));
    for (const { server } of warehouses) server.moveTo(undefined);
    this.redis.close();
  }

  private warehouse(name: string): CounterWarehouse {
    const warehouse = this.warehouses.get(name) ?? new CounterWarehouse(name, this.host, this.redis);
    this.warehouses.set(name, warehouse);
    return warehouse;
  }

  private async checkRedis(choice: Choice): Promise<string[]> {
    await this.redis.open();
    if (!this.redis.redis) throw refusal(choice, `Redis cannot be used: ${this.redis.trouble}`);
    return (await this.redis.isAppendOnly()) ? [] : [NO_APPEND_ONLY];
  }

  private async define(next: CounterTableDefinition): Promise<void> {
    const isListed = next.counters.length > 0 || storesOf(next).length > 0;
    await this.host.definitions.change((definitions) => {
      const others = definitions.counterTables?.filter((each) => !isSameTable(each, next)) ?? [];
      return { ...definitions, counterTables: isListed ? [...others, next] : others };
    });
    this.tableAt(next)?.redefine(next);
  }

  private addStore(definition: CounterTableDefinition, strategy: EarlyStrategy, maker: StoreMaker): Store {
    const warehouse = this.warehouse(definition.warehouse);
    let table = this.tableAt(definition);
    if (!table) {
      table = new CounterTable(definition, warehouse.server, this.host.log, warehouse.review);
      warehouse.tables = [...warehouse.tables, table];
    }
    const store = maker.make(table);
    table.stores.set(strategy, store);
    warehouse.review();
    return store;
  }

  private tidyIn(ms: number): void {
    clearTimeout(this.tidyTimer);
    if (this.isClosed || this.definitions.every((table) => leftoversOf(table).length === 0)) return;
    this.tidyTimer = setTimeout(() => void this.changes.run(() => this.tidy()), ms).unref();
  }

  /** Removes the stores that no counter uses, once they are empty. */
  private async tidy(): Promise<void> {
    let pause = TIDY_EVERY_MS;
    for (const table of this.tables.filter(({ site }) => site.server.door.state === 'running')) {
      for (const strategy of leftoversOf(table.definition)) {
        const store = table.stores.get(strategy);
        if (store?.writeBack.isBehind) await store.writeBack.flush(TIDY_EVERY_MS);
        if (!store?.isEmpty || this.isClosed) continue;
        await store
          .remove(() => this.forget(table, strategy))
          .catch((error: unknown) => {
            table.hindrance = messageOf(error);
            pause = TIDY_AFTER_FAILURE_MS;
          });
      }
    }
    this.tidyIn(pause);
  }

  private async forget(table: CounterTable, strategy: EarlyStrategy): Promise<void> {
    const warehouse = this.warehouse(table.definition.warehouse);
    await this.define(withoutStore(table.definition, strategy));
    table.stores.delete(strategy);
    if (table.stores.size === 0) warehouse.tables = warehouse.tables.filter((each) => each !== table);
    warehouse.review();
  }
}
