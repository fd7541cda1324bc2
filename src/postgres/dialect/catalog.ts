import type { LookUp } from '../../statement/caching-planner.js';
import type { CatalogScope, TableName } from '../../statement/plan.js';
import { CATALOG_QUERY } from './catalog-query.js';
import type { Column, KeyedTable } from './point-plan.js';
import { addSettingNames } from './setting-names.js';
import { usageFromTokens } from './token-usage.js';
import { eachToken, nameOf, sourceOf, textAt } from './tokens.js';

export interface Stored extends TableName {
  /** `pg_class.relkind` */
  readonly kind: string;
  readonly tablespace: string | null;
  readonly hasTriggers: boolean;
}

/** A function that one of the relation's stored expressions calls. A `check` runs on every write of a row. */
export interface StoredCall extends TableName {
  readonly use: 'default' | 'check' | 'policy' | 'view';
}

export interface StoredConstraint {
  readonly name: string;
  /** Of its columns. */
  readonly numbers: readonly number[] | null;
  /** Its expressions, as the server stores them. */
  readonly tree: string | null;
  readonly calls: readonly (string | null)[];
  readonly isValidCheck: boolean;
}

export interface RelationColumn extends Column {
  readonly number: number;
  /** Its type, with any modifier. */
  readonly definition: string;
  readonly isNullable: boolean;
  /** The stored expression of a generated column. */
  readonly generation: string | null;
  readonly isIdentity: boolean;
  readonly isGenerated: boolean;
  readonly cascadesUpdate: boolean;
}

export interface Relation extends Stored, KeyedTable {
  readonly hasRowSecurity: boolean;
  readonly hasRules: boolean;
  readonly cascadesDelete: boolean;
  readonly columns: readonly RelationColumn[];
  readonly constraints: readonly StoredConstraint[];
  readonly version: string;
  /** The account may lock it as an UPDATE does, which a right to some columns does not allow. */
  readonly mayLock: boolean;
  readonly calls: readonly StoredCall[];
  readonly underView: readonly TableName[];
  readonly descendants: readonly Stored[];
  readonly ancestors: readonly TableName[];
}

/** One of the functions or procedures that a name can mean. */
export interface Routine {
  readonly isBuiltin: boolean;
  readonly isCompiled: boolean;
  readonly isVolatile: boolean;
  /** What its body calls, reads and sets, as far as the text shows. */
  readonly calls: readonly TableName[];
  readonly reads: readonly TableName[];
  readonly settings: readonly string[];
  /** The names of those that it takes, gives or may cast to. */
  readonly types: readonly string[];
}

/** A function that runs without being named: for a cast, in a domain's check, or as an event trigger. */
export interface Hook extends TableName {
  readonly use: 'cast' | 'domain' | 'definition';
  /** The names of the user's types that bring it in. With none, any statement may. */
  readonly types: readonly string[];
}

export interface UserOperator {
  readonly operandTypes: readonly number[];
  readonly routine: TableName;
}

type EntryKind = 'relation' | 'routine' | 'operator' | 'hooks';

/** Unicode escapes can spell these. Asking about one would fail the query for the other names in it. */
const IMPOSSIBLE_NAME = /[\0\p{Surrogate}]/u;

function entryKey(kind: EntryKind, { schema, name }: TableName): string {
  return JSON.stringify({ kind, schema, name });
}

const HOOKS_KEY: string = entryKey('hooks', { schema: undefined, name: '' });

/** Typed access to the entries. Undefined means that there is none, or none yet. */
export class Catalog {
  constructor(private readonly lookUp: LookUp) {}

  relation(name: TableName): Relation | undefined {
    return this.lookUp(entryKey('relation', name)) as Relation | undefined;
  }

  routines(name: TableName): readonly Routine[] {
    return (this.lookUp(entryKey('routine', name)) as Routine[] | undefined) ?? [];
  }

  userOperators(name: TableName): readonly UserOperator[] {
    return (this.lookUp(entryKey('operator', name)) as UserOperator[] | undefined) ?? [];
  }

  hooks(): readonly Hook[] {
    return (this.lookUp(HOOKS_KEY) as Hook[] | undefined) ?? [];
  }
}

export async function fetchEntries(
  scope: CatalogScope,
  keys: readonly string[],
): Promise<ReadonlyMap<string, unknown>> {
  const wanted = keys.map((key, position) => ({ ...(JSON.parse(key) as TableName & { kind: EntryKind }), position }));
  const possible = wanted.filter(({ schema = '', name }) => !IMPOSSIBLE_NAME.test(`${schema}.${name}`));
  const entries = new Map<string, unknown>();
  for (const [position, json] of await scope.query(CATALOG_QUERY, [JSON.stringify(possible)])) {
    if (typeof json !== 'string') continue;
    const entry = JSON.parse(json);
    const isRoutine = wanted[Number(position)]?.kind === 'routine';
    entries.set(keys[Number(position)] as string, isRoutine ? entry.map(readBody) : entry);
  }
  return entries;
}

type StoredRoutine = Omit<Routine, 'calls' | 'reads' | 'settings'> & { readonly source: string | null };

function readBody({ source, ...routine }: StoredRoutine): Routine {
  const body = sourceOf(source ?? '');
  const settings = new Set<string>();
  addSettingNames(body, settings, true);
  const tokens = [...eachToken(body)];
  const { functions: calls, reads } = usageFromTokens(tokens, false);
  const castTo = tokens.flatMap((token, at) => (/^(?:::|as|\.)$/.test(textAt(tokens, at - 1)) && nameOf(token)) || []);
  return { ...routine, calls, reads, settings: [...settings], types: [...new Set([...routine.types, ...castTo])] };
}
