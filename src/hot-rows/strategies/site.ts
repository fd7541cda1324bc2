import { type Connection, ServerFailure } from '../../own-connections/connection.js';
import type { TextRow } from '../../statement/plan.js';
import { readAmount, showAmount } from '../amount.js';
import type { CounterTableDefinition, StoredColumn } from './definition.js';
import type { Lane } from './server/connections.js';
import type { Dialect } from './server/dialect.js';
import type { Server } from './server/server.js';

/** A row by the values of its table's stored key, as the server spells them. So one row has one id. */
export interface Target {
  readonly id: string;
  readonly key: readonly string[];
}

export function targetOf(key: readonly string[]): Target {
  return { id: key.length === 1 ? (key[0] as string) : JSON.stringify(key), key };
}

/** A table with counters on its server, and the pieces of SQL that name its parts. */
export class Site {
  constructor(
    public definition: CounterTableDefinition,
    readonly server: Server,
  ) {}

  get dialect(): Dialect {
    return this.server.dialect;
  }

  get main(): string {
    return this.beside(this.definition.name);
  }

  /** A table of the same schema. */
  beside(name: string): string {
    return `${this.dialect.name(this.definition.schema)}.${this.dialect.name(name)}`;
  }

  use<Result>(lane: Lane, work: (connection: Connection) => Promise<Result>): Promise<Result> {
    return this.server.use(this.definition.database, lane, work);
  }

  async select(sql: string): Promise<TextRow[]> {
    const [rows = []] = await this.use('quick', (connection) => connection.run([sql]));
    return rows;
  }

  names(columns: readonly { readonly name: string }[]): string {
    return columns.map(({ name }) => this.dialect.name(name)).join(', ');
  }

  /** MySQL would compare a number with a string as floating-point numbers. */
  literal({ kind }: StoredColumn, value: string): string {
    return (kind === 'integer' || kind === 'decimal') && /^-?\d+(?:\.\d+)?$/.test(value)
      ? value
      : this.dialect.text(value);
  }

  where(key: readonly string[], prefix = '', columns = this.definition.key): string {
    return columns
      .map((column, at) => `${prefix}${this.dialect.name(column.name)} = ${this.literal(column, key[at] ?? '')}`)
      .join(' AND ');
  }

  /** Locks the row and reads its counters. Unless it `waits`, a row that is locked gives nothing. */
  lock(key: readonly string[], columns: readonly StoredColumn[], waits: boolean): string {
    const lock = this.dialect.rowLock + (waits ? '' : ' SKIP LOCKED');
    return `SELECT ${this.names(columns)} FROM ${this.main} WHERE ${this.where(key)} ${lock}`;
  }

  counter(name: string): StoredColumn {
    const column = this.definition.columns.find((each) => each.name === name);
    if (column) return column;
    throw new ServerFailure('rejected', `${name} is no counter of this table`);
  }

  /** Units of a counter as a decimal number, and back. */
  show(column: string, units: bigint): string {
    return showAmount(units, this.counter(column).scale ?? 0);
  }

  read(column: string, text: string): bigint {
    const units = readAmount(text, this.counter(column).scale ?? 0);
    if (units === undefined)
      throw new ServerFailure('rejected', `${column} holds ${text}, which does not fit its type`);
    return units;
  }

  /** Such as `id = 1`. */
  describe(key: readonly string[]): string {
    return this.definition.key.map(({ name }, at) => `${name} = ${key[at]}`).join(', ');
  }
}

/** Throws unless a row that `Site.lock` has waited for can take amounts. */
export function checkRow(row: TextRow | undefined, columns: readonly StoredColumn[], changed: Iterable<string>): void {
  if (!row) throw new ServerFailure('rejected', 'the row no longer exists');
  for (const name of changed) {
    const at = columns.findIndex((column) => column.name === name);
    if (row[at] === null) throw new ServerFailure('rejected', `${name} is now NULL`);
  }
}
