import { quotedString } from '@duckdb/node-api';
import { toDuckDb } from '../../engines/duckdb/arguments.js';
import { type Placeholder, sqlName } from '../../engines/duckdb/parameters.js';
import { INTEGER_BITS } from '../../engines/duckdb/values.js';
import type { Argument, ScalarKind, ValueType } from '../../engines/engine.js';
import type { Node } from '../syntax-tree.js';
import type { Comparison } from './scans.js';

/** A constant, as SQL that means the same on any connection in the client's time zone. */
export interface Operand {
  readonly sql: string;
  /** Where it is just a whole number, or just a string. */
  readonly integer?: bigint;
  readonly string?: string;
}

export interface Bindings {
  readonly placeholders: readonly Placeholder[];
  readonly declared: readonly (ValueType | undefined)[];
  readonly described: readonly ValueType[];
  readonly values: readonly Argument[];
}

export const NULL: Operand = { sql: 'NULL' };
const MAX_OPERANDS = 1000;
const INTEGER = /^-?\d{1,30}$/;
const NUMBER = /^-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const TEXT_TYPES = /^(text|varchar|string)$/i;
/** A user's own type could carry a collation. */
const OTHER_TYPES =
  /^(u?(tiny|small|big|huge)int|u?integer|int[1248]?|decimal|numeric|float[48]?|real|double|bool(ean)?|uuid|date|datetime|timestamp(tz|_ns|_ms|_s| with time zone)?)$/i;
/** An array of one of these holds exactly what its described type says. */
const ELEMENT_KINDS: readonly ScalarKind[] = ['int16', 'int32', 'int64', 'text', 'uuid', 'date'];

/** Undefined unless all are literals, parameters, or casts of those. */
export function operandsOf({ operator, operands }: Comparison, bindings: Bindings): Operand[] | undefined {
  const found =
    operator === 'any' ? elementsOf(operands[0], bindings) : operands.map((node) => operandOf(node, bindings));
  return found && found.length <= MAX_OPERANDS && !found.includes(undefined) ? (found as Operand[]) : undefined;
}

function operandOf(node: Node | undefined, bindings: Bindings): Operand | undefined {
  if (node?.class === 'CAST') return node.try_cast ? undefined : cast(operandOf(node.child, bindings), node.type_expr);
  if (node?.class === 'PARAMETER') return parameter(Number(node.identifier) - 1, bindings);
  const { kind, text = '' } = node?.literal ?? {};
  if (kind === 'NULL_LITERAL') return NULL;
  if (kind === 'STRING') return string(text);
  if (kind === 'BOOLEAN') return { sql: text === 'true' ? 'true' : 'false' };
  return kind === 'INTEGER' || kind === 'NUMERIC' ? number(text) : undefined;
}

function elementsOf(node: Node | undefined, bindings: Bindings): (Operand | undefined)[] | undefined {
  if (node?.class === 'CAST' && !node.try_cast && node.type_expr?.type_name === 'list') {
    return elementsOf(node.child, bindings)?.map((element) => cast(element, node.type_expr?.children?.[0]));
  }
  if (node?.type === 'ARRAY_CONSTRUCTOR') return listed(node.children ?? [], bindings);
  if (node?.qualified_name?.path.join() === 'list_value') {
    return listed(node.arguments?.map(({ expression }) => expression) ?? [], bindings);
  }
  const index = node?.class === 'PARAMETER' ? Number(node.identifier) - 1 : -1;
  const [values, type] = [bindings.values[index], bindings.described[index]];
  if (values === null) return [NULL];
  if (!Array.isArray(values) || !type?.array || !ELEMENT_KINDS.includes(type.kind)) return undefined;
  return values.slice(0, MAX_OPERANDS + 1).map((value) => {
    if (typeof value !== 'string') return value === null ? NULL : undefined;
    return typed(string(toDuckDb(value, type.kind) as string), { kind: type.kind });
  });
}

/** A list converts its elements to one type, which changes none if all are whole numbers, or all are strings. */
function listed(nodes: readonly Node[], bindings: Bindings): (Operand | undefined)[] | undefined {
  const kinds = new Set(nodes.map(({ literal }) => literal?.kind).filter((kind) => kind !== 'NULL_LITERAL'));
  const elements = nodes.map((node) => operandOf(node, bindings));
  if (kinds.size !== 1) return undefined;
  if (kinds.has('STRING')) return elements.map((element) => cast(element, { type_name: 'varchar' }));
  return elements.every((element) => element === NULL || element?.integer !== undefined) ? elements : undefined;
}

/** What `prepareStatement` and `bindArgument` make of it. */
function parameter(index: number, { placeholders, declared, described, values }: Bindings): Operand | undefined {
  const [value = null, type] = [values[index], described[index]];
  const isSpecial = placeholders.some((each) => each.index === index && (each.arithmetic || each.roundingEnd));
  if (value === null) return NULL;
  if (typeof value !== 'string' || type === undefined || type.array || isSpecial) return undefined;
  const isNumber = type.kind === 'decimal' || type.kind in INTEGER_BITS;
  if (isNumber && !/^-?\d{1,20}(\.\d{1,17})?$/.test(value)) return undefined;
  const bound = isNumber ? number(value) : string(toDuckDb(value, type.kind) as string);
  return declared[index] === undefined || type.kind === 'text' || type.kind === 'decimal' ? bound : typed(bound, type);
}

function typed(operand: Operand | undefined, type: ValueType): Operand | undefined {
  const result = cast(operand, { type_name: sqlName(type) });
  const digits = operand?.string ?? String(operand?.integer);
  const bits = INTEGER_BITS[type.kind];
  const fits = bits !== undefined && INTEGER.test(digits) && BigInt.asIntN(bits, BigInt(digits)) === BigInt(digits);
  return result && fits ? { ...result, integer: BigInt(digits) } : result;
}

function cast(operand: Operand | undefined, type: Node | undefined): Operand | undefined {
  const name = type?.type_name ?? '';
  const sizes = type?.children?.map(({ literal }) => literal?.text ?? '') ?? [];
  const isBuiltIn = (type?.qualified_name?.path.length ?? 1) === 1 && (TEXT_TYPES.test(name) || OTHER_TYPES.test(name));
  if (operand === undefined || !isBuiltIn || !sizes.every((size) => INTEGER.test(size))) return undefined;
  const sql = `CAST(${operand.sql} AS ${name}${sizes.length > 0 ? `(${sizes})` : ''})`;
  if (operand === NULL && TEXT_TYPES.test(name)) return NULL;
  return { sql, string: TEXT_TYPES.test(name) && sizes.length === 0 ? operand.string : undefined };
}

const string = (text: string): Operand => ({ sql: quotedString(text), string: text });

function number(text: string): Operand | undefined {
  return NUMBER.test(text) ? { sql: `(${text})`, integer: INTEGER.test(text) ? BigInt(text) : undefined } : undefined;
}
