import { ServerError } from '../../../postgres/protocol/backend.js';
import { groupBy, largestFirst } from '../group-by.js';
import type { Ask } from './connection.js';
import { keySql, quoteText, relationsSql } from './queries.js';

/** Rows of one database whose keys are looked up. The others go by their `ctid`. */
const MAX_ROWS = 20;

/** Where a lock is, as `pg_locks` says it. */
export interface Place {
  readonly database: string | null;
  readonly relation: string | null;
  readonly ctid: string | null;
}

export interface Relation {
  readonly schema: string;
  readonly name: string;
  /** It holds rows itself, unlike an index, a view or a partitioned table. */
  readonly isTable: boolean;
  readonly key: readonly string[];
}

/** The tables and rows of one database. Only a connection to that database can tell them. */
export class Names {
  private readonly relations = new Map<string | null, Relation>();
  private readonly keys = new Map<string, string>();
  readonly gaps = new Set<string>();

  async lookUp(ask: Ask, places: readonly Place[], withRows: boolean): Promise<void> {
    const oids = new Set(places.flatMap(({ relation }) => relation ?? []));
    for (const [oid = null, schema, name, kind, key] of await ask(relationsSql([...oids]))) {
      this.relations.set(oid, {
        schema: `${schema}`,
        name: `${name}`,
        isTable: kind === 'r',
        key: JSON.parse(key ?? '[]'),
      });
    }
    const rows = withRows ? places.filter(({ ctid }) => ctid !== null) : [];
    for (const [place] of largestFirst(groupBy(rows, idOf)).slice(0, MAX_ROWS)) await this.readKey(ask, place as Place);
  }

  relationAt({ relation }: Place): Relation | undefined {
    return this.relations.get(relation);
  }

  rowAt(place: Place): string | null {
    return place.ctid && (this.keys.get(idOf(place)) ?? `ctid = '${place.ctid}'`);
  }

  private async readKey(ask: Ask, place: Place): Promise<void> {
    const relation = this.relationAt(place);
    if (!relation?.isTable || relation.key.length === 0) return;
    const { schema, name, key } = relation;
    try {
      const [values] = await ask(keySql(schema, name, key, place.ctid as string));
      if (values)
        this.keys.set(idOf(place), key.map((column, at) => `${column} = ${show(values[at] ?? '')}`).join(', '));
    } catch (error) {
      // Otherwise the table is locked or the row is gone, and its `ctid` must do.
      if (!(error instanceof ServerError)) throw error;
      if (error.sqlState === '42501')
        this.gaps.add(`The keys of rows in ${schema}.${name} need the SELECT privilege on it, with no row policy.`);
    }
  }
}

function idOf({ relation, ctid }: Place): string {
  return `${relation} ${ctid}`;
}

function show(value: string): string {
  return /^-?(0|[1-9]\d*)$/.test(value) ? value : quoteText(value);
}
