import { listValue } from '@duckdb/node-api';
import { sqlName } from '../../engines/duckdb/parameters.js';
import type { Runner } from '../../engines/duckdb/runner.js';
import type { Execution } from '../../engines/engine.js';
import type { ClientActivity } from '../activity.js';
import { warn } from '../procedures/procedure.js';
import { QUERY_LOG } from '../query-log/entry.js';
import type { Sources } from '../sources.js';
import type { Table } from '../tables/table.js';

/** Rows made in one turn of the event loop. */
const BATCH_ROWS = 250;

function columnTypes({ columns }: Table): [string, string][] {
  return Object.entries(columns).map(([name, kind]) => [name, sqlName({ kind })]);
}

export function createTableSql(table: Table): string {
  const columns = columnTypes(table).map(([name, type]) => `"${name}" ${type}`);
  return `CREATE TABLE ${table.schema}.${table.name} (${columns.join(', ')})`;
}

/** Copies into a sandbox the rows that one client may see. */
export class Snapshot {
  constructor(
    private readonly runner: Runner,
    private readonly sources: Sources,
    private readonly viewer: ClientActivity,
    private readonly execution: Execution,
  ) {}

  async load(table: Table): Promise<void> {
    if (table === QUERY_LOG) return this.sources.queryLog.withFiles((files) => this.loadLog(table, files));
    const { sources, viewer, execution } = this;
    let batch: object[] = [];
    const rows =
      table.rows?.(sources, viewer) ??
      (await table.gather?.(sources, viewer, (message) => warn({ execution }, message)));
    for (const row of rows ?? []) {
      if (batch.push(row) < BATCH_ROWS) continue;
      await this.insert(table, batch);
      batch = [];
    }
    if (batch.length > 0) await this.insert(table, batch);
  }

  private async insert(table: Table, rows: readonly object[]): Promise<void> {
    const structure = JSON.stringify([Object.fromEntries(columnTypes(table))]);
    const sql = `INSERT INTO ${table.schema}.${table.name}
      SELECT item.* FROM (SELECT unnest(from_json($1, '${structure}')) AS item)`;
    await this.runner.use(this.execution.signal, (db) => db.run(sql, [JSON.stringify(rows)]));
  }

  private async loadLog(table: Table, files: readonly string[]): Promise<void> {
    if (files.length === 0) return;
    const columns = columnTypes(table).map(([name, type]) => `"${name}": '${type}'`);
    // A line that was cut short reads as NULLs, which the test of `query_start` removes.
    const sql = `INSERT INTO ${table.schema}.${table.name}
      SELECT * FROM read_ndjson($1, columns = {${columns.join(', ')}}, ignore_errors = true, hive_partitioning = false)
      WHERE epoch_ms(query_start) + duration >= $2::DOUBLE AND ($3 OR (usename = $4 AND warehouse_name = $5))`;
    const oldest = String(Date.now() - this.sources.config().queryLog.retentionMs);
    const { isAdmin, facts } = this.viewer;
    const patterns = listValue(files.map((file) => file.replace(/[*?[]/g, '[$&]')));
    await this.runner.use(this.execution.signal, (db) =>
      db.run(sql, [patterns, oldest, isAdmin, facts.user, facts.warehouse]),
    );
  }
}
