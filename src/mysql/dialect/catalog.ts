import type { LookUp } from '../../statement/caching-planner.js';
import type { TableName } from '../../statement/plan.js';
import type { Constraint } from '../../statement/rows/table.js';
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
  /** With its width and sign, such as `decimal(10,2) unsigned`. */
  readonly fullType: string;
  readonly isNullable: boolean;
  readonly isAutoIncrement: boolean;
  /** The server computes it from an expression, or sets it at each update. */
  readonly isGenerated: boolean;
  readonly expression: string | undefined;
  readonly usesSequence: boolean;
}

export interface Index {
  readonly name: string;
  readonly columns: readonly string[];
  /** Those of its parts that are no columns. */
  readonly expressions: readonly string[];
  readonly isUnique: boolean;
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
  /** When the server was asked, as `performance.now()`. */
  readonly readAt: number;
}

/** What only an increment needs to know of its table. */
export interface Restrictions {
  /** Their columns are not known yet, since the server gives only a clause. */
  readonly checks: readonly { readonly name: string; readonly clause: string; readonly kind: Constraint['kind'] }[];
  readonly foreignKeys: readonly Constraint[];
  readonly readAt: number;
}

export interface Routine {
  readonly schema: string;
  readonly body: Usage;
}

/** A foreign key that refers to a table, and whether it changes its own rows when those of that table change. */
export interface Cascade {
  /** The index that it refers to. */
  readonly index: string | undefined;
  readonly onUpdate: boolean;
  readonly onDelete: boolean;
}

export type EntryKind = 'server' | 'defaults' | 'table' | 'restrictions' | 'cascades' | 'FUNCTION' | 'PROCEDURE';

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

  /** The global values of the variables that bear on a statement which locks a row. */
  defaults(): ReadonlyMap<string, string> | undefined {
    return this.lookUp(keyOf('defaults', { schema: undefined, name: '' })) as Map<string, string> | undefined;
  }

  restrictions(table: Table): Restrictions | undefined {
    return this.lookUp(keyOf('restrictions', table)) as Restrictions | undefined;
  }

  cascades(table: Table): readonly Cascade[] {
    return (this.lookUp(keyOf('cascades', table)) as Cascade[] | undefined) ?? [];
  }

  routine(kind: 'FUNCTION' | 'PROCEDURE', name: TableName): Routine | undefined {
    return this.lookUp(keyOf(kind, name)) as Routine | undefined;
  }
}
