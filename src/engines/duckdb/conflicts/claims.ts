import type { Argument, ValueType } from '../../engine.js';
import type { Token } from '../lexer.js';
import type { KeyType, Table, Tables } from './tables.js';
import type { Write } from './writes.js';

const MAX_KEY_LENGTH = 200;

/** The two ways in which DuckDB changes a row. It sees a conflict only between two changes of the same way. */
export type Way = 'in place' | 'by deleting';
const BOTH: readonly Way[] = ['in place', 'by deleting'];

/** Values that all the rows in question have, by column. Empty: they may be any rows. */
export type Key = ReadonlyMap<string, string>;
export const ANY_ROW: Key = new Map();

/** Rows that a statement may change, and in which way. */
export interface Claim {
  readonly table: string;
  readonly way: Way;
  readonly key: Key;
}

export interface Bindings {
  readonly types: readonly ValueType[];
  readonly values: readonly Argument[];
}

export const UNBOUND: Bindings = { types: [], values: [] };

/** What these writes claim, with all that they trigger. */
export async function claimsOf(writes: readonly Write[], bindings: Bindings, catalog: Tables): Promise<Claim[]> {
  const claims: Claim[] = [];
  const add = (table: string, ways: readonly Way[], key: Key): void => {
    for (const way of ways) claims.push({ table, way, key });
  };
  const all = new Set(writes);
  const followed = new Set<string>();
  for (const write of all) {
    if (write.action === 'define if missing') continue;
    const { tables, triggered, indexed } = await catalog.named(write.table);
    if (write.action === 'define') {
      for (const table of [write.table, ...indexed]) add(table, BOTH, ANY_ROW);
      continue;
    }
    for (const table of tables) add(write.table, waysOf(write, table), keyOf(write, table, bindings));
    if (!followed.has(write.table)) for (const next of triggered) all.add(next);
    followed.add(write.table);
  }
  return claims;
}

function waysOf({ action, columns }: Write, table: Table): readonly Way[] {
  if (action === 'insert') return [];
  if (action === 'delete') return ['by deleting'];
  if (action === 'unclear') return BOTH;
  const listed = (columns ?? table.columns).filter((name) => action === 'update' || !table.unique.has(name));
  const set = [...listed, ...table.checked];
  if (set.some((name) => table.moving.has(name))) return ['by deleting'];
  return set.some((name) => table.doubtful.has(name)) ? BOTH : ['in place'];
}

function keyOf({ equalities = [] }: Write, table: Table, bindings: Bindings): Key {
  const key = new Map<string, string>();
  for (const [column, token] of equalities) {
    const type = table.keys.get(column);
    const value = type && spellingOf(token, type, bindings);
    if (value !== undefined) key.set(column, value);
  }
  return key;
}

/** The one spelling of a value. Undefined where a cast or an escape might make another spelling equal to it. */
function spellingOf(token: Token, type: KeyType, { types, values }: Bindings): string | undefined {
  const at = Number(token.value) - 1;
  const value = token.kind === 'parameter' ? values[at] : token.value;
  const kind = token.kind === 'parameter' ? types[at]?.kind : token.kind === 'string' ? 'text' : 'decimal';
  if (typeof value !== 'string' || value.length > MAX_KEY_LENGTH) return undefined;
  if (type === 'text') return kind === 'text' && !value.includes('\\') ? value : undefined;
  if (type === 'uuid') return /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(value) ? value.toLowerCase() : undefined;
  return /^(text|decimal|int\d+)$/.test(kind ?? '') && /^(0|-?[1-9]\d*)$/.test(value) ? value : undefined;
}
