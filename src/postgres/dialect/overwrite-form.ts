import type { Node, SelectStmt } from 'libpg-query';
import { isKnownHarmless } from './builtins.js';
import { hasOnly } from './nodes.js';
import type { Usage } from './statement.js';
import { closerOf, dottedNameAt, type Token, type Tokens, textAt, words } from './tokens.js';
import type { TreeUsage } from './tree-usage.js';

/** How an INSERT OVERWRITE is laid out, in token indexes, and how its old rows can be removed. */
export interface OverwriteForm {
  readonly tableStart: number;
  readonly tableEnd: number;
  readonly queryStart: number;
  /**
   * - `values`: the rows cannot depend on the table, so it is emptied beforehand.
   * - `direct`: the query feeds the INSERT itself, which gives its bare strings and parameters the columns' types.
   * - `staged`: the query runs to its end before a row is deleted.
   */
  readonly method: 'values' | 'direct' | 'staged';
}

const AFTER_TABLE = words('( overriding select with values table');

export function isOverwrite(tokens: Tokens): boolean {
  return textAt(tokens, 0) === 'insert' && textAt(tokens, 1) === 'overwrite';
}

function tableStartOf(tokens: Tokens): number {
  return textAt(tokens, 2) === 'table' || textAt(tokens, 2) === 'into' ? 3 : 2;
}

/** The same statement as an INSERT INTO. */
export function asPlainInsert(tokens: Tokens): Tokens {
  return [tokens[0] as Token, { ...(tokens[1] as Token), text: 'into' }].concat(tokens.slice(tableStartOf(tokens)));
}

/** `node` is the parse of `asPlainInsert(tokens)`. Undefined for a form that cannot be rewritten. */
export function overwriteForm(tokens: Tokens, node: Node, tree: TreeUsage, usage: Usage): OverwriteForm | undefined {
  if (!('InsertStmt' in node)) return undefined;
  const { selectStmt, cols, onConflictClause, returningClause } = node.InsertStmt;
  if (selectStmt === undefined || !('SelectStmt' in selectStmt) || onConflictClause || returningClause)
    return undefined;
  const tableStart = tableStartOf(tokens);
  const tableEnd = dottedNameAt(tokens, tableStart)?.next ?? tableStart;
  if (!AFTER_TABLE.has(textAt(tokens, tableEnd))) return undefined;
  let queryStart = cols === undefined ? tableEnd : closerOf(tokens, tableEnd) + 1;
  if (textAt(tokens, queryStart) === 'overriding') queryStart += 3;
  return { tableStart, tableEnd, queryStart, method: methodOf(selectStmt.SelectStmt, tree, usage) };
}

function methodOf(query: SelectStmt, tree: TreeUsage, usage: Usage): OverwriteForm['method'] {
  // A volatile function or a locking read would see the deletions of its own statement.
  if (!usage.functions.every(isKnownHarmless) || tree.nodeTypes.has('LockingClause')) return 'staged';
  if (usage.reads.length === 0 && hasOnly(query, 'valuesLists')) return 'values';
  const takesOffset = query.limitOffset === undefined && query.limitOption !== 'LIMIT_OPTION_WITH_TIES';
  return takesOffset && query.targetList?.some(isUntyped) ? 'direct' : 'staged';
}

function isUntyped(target: Node): boolean {
  const value = 'ResTarget' in target ? target.ResTarget.val : undefined;
  if (value === undefined) return false;
  return (
    'ParamRef' in value || ('A_Const' in value && (value.A_Const.sval !== undefined || value.A_Const.isnull === true))
  );
}
