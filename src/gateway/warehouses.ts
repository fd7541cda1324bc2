import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { configuredBackend, type LiveConfig, type WarehouseConfig } from '../config/config.js';
import type { Topology } from '../servers/topology.js';
import { DuckDbWarehouse } from './duckdb-warehouse.js';
import { type MysqlLogins, MysqlWarehouse } from './mysql-warehouse.js';
import type { LoginCaches } from './pooled-warehouse.js';
import { PostgresWarehouse } from './postgres-warehouse.js';
import { TrinoWarehouse } from './trino-warehouse.js';
import type { Warehouse } from './warehouse.js';

const SWEEP_MS = 100;

/** The running warehouses, kept in step with the configuration. */
export class Warehouses {
  private readonly current = new Map<string, Warehouse>();
  /** Replaced or removed by a reload, with clients still finishing their transactions. */
  private readonly leaving = new Set<Warehouse>();
  private readonly checks = new Map<Warehouse, Promise<boolean>>();
  private readonly sweeper = setInterval(() => this.sweep(), SWEEP_MS).unref();

  constructor(
    private readonly config: LiveConfig,
    private readonly log: Logger,
    private readonly topology: Topology,
    private readonly logins: { postgres(): LoginCaches; mysql(): MysqlLogins },
  ) {}

  async open(): Promise<void> {
    for (const [name, settings] of this.config().warehouses) {
      const { backend } = settings;
      if (backend.kind !== 'duckdb') continue;
      this.current.set(name, await DuckDbWarehouse.open(settings, backend.file, this.config, this.logOf(name)));
    }
    this.reconfigure();
  }

  get(name: string): Warehouse | undefined {
    return this.current.get(name);
  }

  all(): Warehouse[] {
    return [...this.current.values(), ...this.leaving];
  }

  /** Those who ask at the same time share one check. */
  async answers(name: string): Promise<boolean> {
    const warehouse = this.get(name);
    if (!warehouse) return false;
    const check = this.checks.get(warehouse) ?? warehouse.answers().finally(() => this.checks.delete(warehouse));
    this.checks.set(warehouse, check);
    return check;
  }

  /** Returns those that no longer apply. Each must be given to `dispose` once its clients have left. */
  reconfigure(): Warehouse[] {
    const { warehouses } = this.config();
    const outdated: Warehouse[] = [];
    for (const [name, warehouse] of this.current) {
      const settings = warehouses.get(name);
      if (settings && isDeepStrictEqual(configuredBackend(settings), configuredBackend(warehouse.settings))) continue;
      warehouse.follow(warehouse.settings, undefined);
      this.current.delete(name);
      this.leaving.add(warehouse);
      outdated.push(warehouse);
    }
    for (const [name, settings] of warehouses) {
      if (!this.current.has(name)) this.current.set(name, this.create(settings));
      this.get(name)?.follow(settings, this.topology.of(name));
    }
    return outdated;
  }

  async dispose(warehouse: Warehouse): Promise<void> {
    if (this.leaving.delete(warehouse)) await warehouse.close();
  }

  async close(): Promise<void> {
    clearInterval(this.sweeper);
    await Promise.all(this.all().map((warehouse) => warehouse.close()));
  }

  private create(settings: WarehouseConfig): Warehouse {
    const { name, backend } = settings;
    const { config, logins } = this;
    const neighbour = (other: string): Warehouse | undefined => this.get(other);
    const around = { config, log: this.logOf(name), neighbour };
    switch (backend.kind) {
      case 'postgres':
        return new PostgresWarehouse(settings, { ...around, logins: logins.postgres });
      case 'mysql':
        return new MysqlWarehouse(settings, { ...around, logins: logins.mysql });
      case 'trino':
        return new TrinoWarehouse(settings, backend, around);
      case 'duckdb':
        throw new Error(`warehouse ${name} is DuckDB, which is opened only at start-up`);
    }
  }

  private sweep(): void {
    const now = performance.now();
    for (const warehouse of this.all()) warehouse.sweep(now);
  }

  private logOf(warehouse: string): Logger {
    return this.log.child({ warehouse });
  }
}
