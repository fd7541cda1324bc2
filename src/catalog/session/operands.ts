import type { A_Const, FuncCall, Node } from 'libpg-query';
import type { Argument, ScalarKind, ValueType } from '../../engines/engine.js';
import { GatewayError, SqlError } from '../../errors.js';

const MAX_PARAMETERS = 100;
const CASTS: ReadonlyMap<string, ScalarKind> = new Map([
  ['text', 'text'],
  ['varchar', 'text'],
  ['name', 'text'],
  ['bool', 'boolean'],
  ['int2', 'int16'],
  ['int4', 'int32'],
  ['int8', 'int64'],
  ['numeric', 'decimal'],
  ['float4', 'float32'],
  ['float8', 'float64'],
]);

/** The arguments of a call, each a literal or a parameter. A cast gives a parameter its type and changes no value. */
export interface Operands {
  readonly parameters: readonly ValueType[];
  bind(values: readonly Argument[]): (string | null)[];
}

type Operand = { readonly literal: string | null } | { readonly index: number; readonly kind: ScalarKind | undefined };

export function dottedName(parts: readonly Node[] = []): string {
  return parts.map((part) => ('String' in part ? part.String.sval : '')).join('.');
}

export function literalOf({ isnull, sval, fval, ival, boolval, bsval }: A_Const): string | null {
  if (isnull) return null;
  if (ival) return String(ival.ival ?? 0);
  if (boolval) return String(boolval.boolval ?? false);
  return sval?.sval ?? fval?.fval ?? bsval?.bsval ?? '';
}

function readOperand(node: Node | undefined, kind?: ScalarKind): Operand | undefined {
  if (node === undefined) return undefined;
  if ('A_Const' in node) return { literal: literalOf(node.A_Const) };
  if ('ParamRef' in node) {
    const { number = 0 } = node.ParamRef;
    if (number < 1 || number > MAX_PARAMETERS) throw new SqlError('42P02', `there is no parameter $${number}`);
    return { index: number - 1, kind };
  }
  if (!('TypeCast' in node)) return undefined;
  const { arg, typeName } = node.TypeCast;
  const cast = CASTS.get(dottedName(typeName?.names?.slice(-1)));
  return cast && !typeName?.typmods && !typeName?.arrayBounds ? readOperand(arg, cast) : undefined;
}

/** Undefined if an argument is any other expression. `usual` types a parameter that nothing else does. */
export function readOperands(
  call: FuncCall,
  declared: readonly (ValueType | undefined)[],
  usual: ScalarKind,
): Operands | undefined {
  const operands = (call.args ?? []).map((node) => readOperand(node));
  if (!operands.every((operand) => operand !== undefined)) return undefined;
  const types = [...declared];
  for (const operand of operands) if ('index' in operand) types[operand.index] ??= { kind: operand.kind ?? usual };
  return {
    parameters: Array.from(types, (type) => type ?? { kind: 'text' }),
    bind: (values): (string | null)[] =>
      operands.map((operand) => {
        if ('literal' in operand) return operand.literal;
        const value = values[operand.index] ?? null;
        if (value === null || typeof value === 'string') return value;
        throw new GatewayError('bad-value', `parameter $${operand.index + 1} must be text or a number`);
      }),
  };
}
