import type { Node, RangeVar, SelectStmt, TypeName } from 'libpg-query';
import type { TableName } from '../../statement/plan.js';
import { BUILTIN_TYPES } from './type-match.js';

// Questions about the nodes of a parse tree.

export function stringsOf(nodes: readonly Node[] | undefined): string[] {
  return (nodes ?? []).map((node) => ('String' in node ? (node.String.sval ?? '') : '*'));
}

export function tableOf(relation: RangeVar | undefined): TableName {
  const catalog = relation?.catalogname;
  return { ...(catalog && { catalog }), schema: relation?.schemaname, name: relation?.relname ?? '' };
}

/** The type's name without its schema. */
export function typeNameOf({ names }: TypeName): string {
  return stringsOf(names).at(-1) ?? '';
}

/** A type modifier, which a domain can hide, is applied to a literal otherwise than to a parameter. */
export function castsParameterAlike(type: TypeName): boolean {
  return type.typmods === undefined && BUILTIN_TYPES.has(typeNameOf(type));
}

/** The parser gives every query a `limitOption` and an `op`. */
export function hasOnly(query: SelectStmt, clause: keyof SelectStmt): boolean {
  return Object.keys(query).every((field) => field === clause || field === 'limitOption' || field === 'op');
}

export function withoutCasts(node: Node | undefined): Node | undefined {
  return node !== undefined && 'TypeCast' in node ? withoutCasts(node.TypeCast.arg) : node;
}
