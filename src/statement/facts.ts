import type { Config } from '../config/config.js';
import type { StatementFacts, TableName } from './plan.js';
import type { StatementShape } from './shape.js';

/** A set of possibly qualified names, in the order of their first mention. */
export class NameSet {
  private readonly names = new Map<string, TableName>();

  /** Whether it was new. */
  add({ catalog, schema, name }: TableName): boolean {
    const { size } = this.names;
    this.names.set(`${catalog ?? ''}\0${schema ?? ''}\0${name}`, { ...(catalog && { catalog }), schema, name });
    return this.names.size > size;
  }

  list(): TableName[] {
    return [...this.names.values()];
  }
}

/** Gathers what a statement touches. */
export class FactsBuilder {
  private readonly reads = new NameSet();
  private readonly writes = new NameSet();
  private cold = false;
  private external = false;

  constructor(private readonly storage: Config['storage']) {}

  /** Whether the table was new in this role. */
  addTable(table: TableName, written: boolean): boolean {
    this.addStorage(table, undefined);
    return (written ? this.writes : this.reads).add(table);
  }

  /** Counts a table towards the storage mode only. Where its schema is unknown, any schema matches. */
  addStorage({ schema, name }: TableName, tablespace: string | undefined): void {
    const { coldTables, coldTablespaces } = this.storage;
    this.cold ||=
      (tablespace !== undefined && coldTablespaces.includes(tablespace)) ||
      coldTables.some(
        (listed) =>
          listed === name || (schema === undefined ? listed.endsWith(`.${name}`) : listed === `${schema}.${name}`),
      );
  }

  /** It touches a foreign table or a file. */
  addExternal(): void {
    this.external = true;
  }

  build(statement: StatementShape, engineTypes: readonly string[]): StatementFacts {
    return {
      command: statement.governedAs,
      digest: statement.digest,
      readTables: this.reads.list(),
      writeTables: this.writes.list(),
      engineTypes: [...engineTypes, ...(this.external ? ['SQE', 'HiveQE'] : ['HQE'])],
      storageMode: this.cold ? 'cold' : 'hot',
    };
  }
}
