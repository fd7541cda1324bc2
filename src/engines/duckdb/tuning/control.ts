import type { DuckDBConnection } from '@duckdb/node-api';
import type { DuckDbSettings } from './instance-settings.js';

/** In bytes. */
export interface Usage {
  readonly memory: number;
  /** What tables, indexes and open transactions keep in memory, whichever statement runs. */
  readonly resident: number;
  readonly spilled: number;
}

/** Qualified, since a client may define macros of these names. */
const USAGE = `
  SELECT sum(memory_usage_bytes),
    sum(memory_usage_bytes) FILTER (tag IN ('IN_MEMORY_TABLE', 'ART_INDEX', 'TRANSACTION')),
    (SELECT sum(size) FROM system.main.duckdb_temporary_files())
  FROM system.main.duckdb_memory()`.replaceAll('sum(', 'system.main.sum(');

/** A connection of the gateway's own that changes the instance's settings. It takes one call at a time. */
export class Control {
  private readonly applied = new Map<string, string | undefined>();

  constructor(readonly connection: DuckDBConnection) {}

  has(name: string): boolean {
    return this.applied.get(name) !== undefined;
  }

  async apply(settings: DuckDbSettings): Promise<void> {
    for (const [name, value] of Object.entries(settings)) {
      if (value === this.applied.get(name)) continue;
      await this.connection.run(value === undefined ? `RESET GLOBAL ${name}` : `SET GLOBAL ${name} = ${value}`);
      this.applied.set(name, value);
    }
  }

  /** DuckDB refuses a size below what is in use and cannot be moved. */
  applySize(name: string, bytes: number | undefined): Promise<void> {
    return this.apply({ [name]: bytes === undefined ? undefined : `'${Math.ceil(bytes)}B'` });
  }

  async usage(): Promise<Usage> {
    const [memory = 0, resident = 0, spilled = 0] =
      (await this.connection.runAndReadAll(USAGE)).getRows()[0]?.map(Number) ?? [];
    return { memory, resident, spilled };
  }
}
