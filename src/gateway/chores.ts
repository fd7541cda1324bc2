import type { Config } from '../config/config.js';
import type { Chore } from '../maintenance/chore.js';
import { findDuckDbChores } from '../maintenance/duckdb.js';
import { MysqlChores } from '../maintenance/mysql.js';
import { PostgresChores } from '../maintenance/postgres.js';
import { findTrinoChores } from '../maintenance/trino.js';
import type { DuckDbWarehouse } from './duckdb-warehouse.js';
import type { TrinoWarehouse } from './trino-warehouse.js';
import type { Warehouse } from './warehouse.js';

export async function findChores(warehouse: Warehouse, { pool }: Config, signal: AbortSignal): Promise<Chore[]> {
  const { backend } = warehouse.settings;
  const errand = { purpose: 'maintenance', connectTimeoutMs: pool.connectTimeoutMs };
  switch (backend.kind) {
    case 'postgres':
      return new PostgresChores(backend, errand).find(signal);
    case 'mysql':
      return new MysqlChores(backend, errand).find();
    case 'duckdb':
      return findDuckDbChores(backend, (warehouse as DuckDbWarehouse).scope);
    case 'trino':
      return findTrinoChores((sql, stop) => (warehouse as TrinoWarehouse).query(sql, stop), signal);
  }
}
