import type { LookUp } from '../../statement/caching-planner.js';
import type { TableName } from '../../statement/plan.js';
import type { Grant } from './grants.js';
import type { Flavour } from './stored-code.js';
import type { Usage } from './usage.js';

export interface Server extends Flavour {
  /** The client's current database. */
  readonly database: string | undefined;
  /** `lower_case_table_names` is not 0. */
  readonly foldsNames: boolean;
  /** Those of the account that reads the catalog, which decide what it is shown. */
  readonly grants: readonly Grant[];
}

export interface Column {
  /** In lower case. */
  readonly name: string;
  readonly type: string;
  readonly isAutoIncrement: boolean;
  readonly isGenerated: boolean;
  readonly usesSequence: boolean;
}

export interface Index {
  readonly name: string;
  readonly columns: readonly string[];
  /** It is unique, and the server finds a row by it. */
  readonly isKey: boolean;
}

export interface Trigger {
  readonly event: string;
  readonly body: Usage;
}

export interface Table {
  readonly schema: string;
  readonly name: string;
  /** `BASE TABLE`, `VIEW`, `SYSTEM VERSIONED` or `SEQUENCE`. */
  readonly type: string;
  /** In lower case. */
  readonly engine: string;
  readonly isTransactional: boolean;
  readonly columns: readonly Column[];
  readonly indexes: readonly Index[];
  /** Undefined if the account is not shown them. */
  readonly triggers: readonly Trigger[] | undefined;
  readonly view: Usage | undefined;
}

export interface Routine {
  readonly schema: string;
  readonly body: Usage;
}

/** A foreign key that changes its own rows when those that it refers to change. */
export interface Cascade {
  /** The index that it refers to. */
  readonly index: string | undefined;
  readonly onUpdate: boolean;
  readonly onDelete: boolean;
}

export type EntryKind = 'server' | 'table' | 'cascades' | 'FUNCTION' | 'PROCEDURE';

/** An empty schema is the client's current database. No name can hold a NUL. */
function keyOf(kind: EntryKind, { schema = '', name }: TableName): string {
  return `${kind}\0${schema}\0${name}`;
}

export function parseKey(key: string): { kind: EntryKind; schema: string; name: string } {
  const [kind, schema = '', name = ''] = key.split('\0');
  return { kind: kind as EntryKind, schema, name };
}

/** Typed access to what has been fetched. */
export class Catalog {
  constructor(private readonly lookUp: LookUp) {}

  server(): Server | undefined {
    return this.lookUp(keyOf('server', { schema: undefined, name: '' })) as Server | undefined;
  }

  table(name: TableName): Table | undefined {
    return this.lookUp(keyOf('table', name)) as Table | undefined;
  }

  cascades(table: Table): readonly Cascade[] {
    return (this.lookUp(keyOf('cascades', table)) as Cascade[] | undefined) ?? [];
  }

  routine(kind: 'FUNCTION' | 'PROCEDURE', name: TableName): Routine | undefined {
    return this.lookUp(keyOf(kind, name)) as Routine | undefined;
  }
}
