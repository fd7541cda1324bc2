import type { Plan } from '../../statement/plan.js';
import { quoted } from '../dialect/quoted.js';
import { detailsOf } from '../dialect/statement.js';
import { isUndeclared } from '../dialect/type-match.js';
import type { Lifting } from './lifting.js';
import type { Offer } from './offer.js';

/**
 * A prepared statement keeps the types that it first chose for its untyped values, even after ALTER COLUMN. So each
 * table that it names has a guard: a statement on all its columns that is prepared with it and never run. The server
 * refuses to describe a guard whose columns have changed. This gives the guards' SQL.
 */
export function guardsOf({ statement }: Offer, { facts }: Plan, { uses, types }: Lifting): string[] {
  if (!uses.some(({ index, isCast }) => !isCast && isUndeclared(types[index] ?? 0))) return [];
  const { reads, writes } = detailsOf(statement).usage;
  // What lies under a view keeps its types, and may be in a schema that the client cannot use.
  const named = new Set([...reads, ...writes].map(({ name }) => name));
  const tables = [...facts.readTables, ...facts.writeTables].filter(({ name }) => named.has(name));
  return [...new Set(tables.map(({ schema, name }) => `TABLE ${quoted(schema, name)}`))];
}
