import type { CatalogScope, TextRow } from '../../statement/plan.js';
import type { Server } from './catalog.js';

/** The objects that are wanted of one database. */
export class Inquiry {
  readonly startedAt: number = performance.now();

  constructor(
    private readonly scope: CatalogScope,
    readonly server: Server,
    readonly schema: string,
    readonly names: readonly string[],
  ) {}

  /**
   * Gives the rows of each name. The query's first column is the name, and it ends where the list of names goes.
   * MariaDB opens only the tables that such a condition lets through, but compares names without their case.
   */
  async rows(sql: string, foldsNames = this.server.foldsNames): Promise<(name: string) => TextRow[]> {
    const fold = (name: string): string => (foldsNames ? name.toLowerCase() : name);
    const list = `(${this.names.map(() => '?').join(', ')})`;
    const byName = new Map<string, TextRow[]>();
    for (const [name, ...row] of await this.scope.query(`${sql} IN ${list}`, [this.schema, ...this.names])) {
      const rows = byName.get(fold(name ?? '')) ?? [];
      byName.set(fold(name ?? ''), rows);
      rows.push(row);
    }
    return (name): TextRow[] => byName.get(fold(name)) ?? [];
  }
}

export const OF_TABLES = 'WHERE table_schema = ? AND table_name';
export const NO_ROWS = (): TextRow[] => [];
