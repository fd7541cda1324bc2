import { quotedString } from '@duckdb/node-api';
import type { Runner } from '../engines/duckdb/runner.js';
import { read } from './database.js';

/** A node of DuckDB's own syntax tree, with the fields that are read here. Empty ones are absent. */
export interface Node {
  readonly class?: string;
  readonly type?: string;
  readonly alias?: string;
  /** In bytes. */
  readonly query_location?: number;
  readonly qualified_name?: { readonly path: readonly string[] };

  readonly cte_map?: { readonly map?: readonly { readonly key: string }[] };
  readonly select_list?: readonly Node[];
  readonly from_table?: Node;
  readonly where_clause?: Node;
  readonly aggregate_handling?: string;
  readonly sample?: unknown;

  readonly table_name?: string;
  readonly column_name_alias?: readonly string[];
  readonly at_clause?: unknown;
  readonly function?: Node;
  readonly with_ordinality?: string;
  readonly join_type?: string;
  readonly ref_type?: string;
  readonly condition?: Node;
  readonly using_columns?: readonly string[];

  readonly left?: Node;
  readonly right?: Node;
  readonly child?: Node;
  readonly children?: readonly Node[];
  readonly input?: Node;
  readonly lower?: Node;
  readonly upper?: Node;
  readonly column_names?: readonly string[];
  readonly literal?: { readonly kind: string; readonly text?: string };
  readonly identifier?: string;
  readonly try_cast?: boolean;
  readonly type_expr?: Node;
  readonly type_name?: string;
  readonly function_name?: string;
  readonly arguments?: readonly { readonly name?: string; readonly expression: Node }[];
  readonly subquery?: { readonly node: Node };
  readonly subquery_type?: string;
  readonly comparison_type?: string;
  readonly expr?: Node;
  readonly relation_name?: string;
  readonly exclude_list?: readonly string[];
  readonly qualified_exclude_list?: readonly { readonly column: string }[];
  readonly replace_list?: readonly { readonly key: string }[];
  readonly rename_list?: unknown;
}

const MAX_TEXT_LENGTH = 100_000;
/** DuckDB replaces these before it parses, which moves the places that it reports. */
const UNICODE_SPACE = /[\u00a0\u2000-\u200f\u202f\u205f\u2060\u3000\ufeff]/;

/** Undefined for anything but one query. */
export async function parseQuery(runner: Runner, signal: AbortSignal, text: string): Promise<Node | undefined> {
  if (text.length > MAX_TEXT_LENGTH || UNICODE_SPACE.test(text)) return undefined;
  // With a parameter, DuckDB would plan it twice.
  const sql = `SELECT json_serialize_sql(${quotedString(text)}, skip_null := true, skip_empty := true)`;
  const { statements } = JSON.parse((await read(runner, signal, sql)).value(0, 0) as string);
  return statements?.length === 1 ? statements[0].node : undefined;
}

/** The node and everything below it. */
export function descendants(root: object): Node[] {
  const nodes = [root];
  for (const node of nodes) {
    for (const value of Object.values(node)) if (typeof value === 'object' && value !== null) nodes.push(value);
  }
  return nodes;
}

/** Where a node starts in the text that was parsed, in characters. */
export function startOf({ query_location }: Node, text: string): number {
  return Buffer.from(text).subarray(0, query_location).toString().length;
}
