import type { DuckDBPreparedStatement, DuckDBType } from '@duckdb/node-api';
import { DuckDBTypeId } from '@duckdb/node-api';
import { SqlError } from '../../errors.js';
import type { ScalarKind, ValueType } from '../engine.js';
import { applyEdits, bare, type Edit, type Token } from './lexer.js';

const MAX_PARAMETERS = 65535;

const SQL_NAMES: Readonly<Partial<Record<ScalarKind, string>>> = {
  int16: 'SMALLINT',
  int32: 'INTEGER',
  int64: 'BIGINT',
  float32: 'FLOAT',
  float64: 'DOUBLE',
  decimal: 'DECIMAL(38, 18)',
  bits: 'BIT',
  bytes: 'BLOB',
};

const CAST_KINDS: ReadonlyMap<string, ScalarKind> = new Map(
  Object.entries({
    boolean: 'bool boolean',
    int16: 'int2 smallint',
    int32: 'int int4 integer',
    int64: 'int8 bigint',
    float32: 'float4 real',
    float64: 'float8 double',
    decimal: 'numeric decimal',
    text: 'text varchar',
    bytes: 'bytea blob',
    json: 'json',
    uuid: 'uuid',
    date: 'date',
    timestamptz: 'timestamptz',
    interval: 'interval',
  }).flatMap(([kind, names]) => names.split(' ').map((name) => [name, kind as ScalarKind] as const)),
);

export function sqlName(type: ValueType): string {
  const exact = type.precision === undefined ? undefined : `DECIMAL(${type.precision}, ${type.scale})`;
  return `${exact ?? SQL_NAMES[type.kind] ?? type.kind}${type.array ? '[]' : ''}`;
}

/** One `$n` in a statement. */
export interface Placeholder {
  /** Counted from zero. */
  readonly index: number;
  readonly token: Token;
  /** The ANY, SOME or ALL whose whole operand it is. */
  readonly quantifier: Token | undefined;
  readonly arithmetic: boolean;
  /** What a `::` after it says. DuckDB forgets that when another parameter's type is open. */
  readonly castTo: ValueType | undefined;
  /** Where a `::numeric` without a precision ends. DuckDB would round the value to three places there. */
  readonly roundingEnd: number | undefined;
}

export function placeholdersOf(tokens: readonly Token[]): Placeholder[] {
  return tokens.flatMap((token, at) => {
    if (token.kind !== 'parameter') return [];
    const index = Number(token.value) - 1;
    if (index < 0 || index >= MAX_PARAMETERS) throw new SqlError('42P02', `there is no parameter $${token.value}`);
    const [before, after] = [bare(tokens[at - 1]), bare(tokens[at + 1])];
    const quantified = before === '(' && after === ')' && ['any', 'some', 'all'].includes(bare(tokens[at - 2]));
    const arithmetic = after !== '::' && /[-+*/%^]/.test(before + after);
    const kind = after === '::' ? CAST_KINDS.get(bare(tokens[at + 2])) : undefined;
    const castTo = kind && { kind, array: bare(tokens[at + 3]) === '[' };
    const rounds = kind === 'decimal' && !['(', '['].includes(bare(tokens[at + 3]));
    const roundingEnd = rounds ? tokens[at + 2]?.end : undefined;
    return [{ index, token, quantifier: quantified ? tokens[at - 2] : undefined, arithmetic, castTo, roundingEnd }];
  });
}

/** Makes decimals of the parameters that a `::numeric` would round, and takes that cast into their placeholders. */
export function withoutRounding(placeholders: readonly Placeholder[], types: (ValueType | undefined)[]): Placeholder[] {
  return placeholders.map((placeholder) => {
    const { index, token, roundingEnd } = placeholder;
    if (roundingEnd === undefined) return placeholder;
    types[index] ??= { kind: 'decimal' };
    return types[index].kind === 'decimal' ? { ...placeholder, token: { ...token, end: roundingEnd } } : placeholder;
  });
}

/** `write` gives each placeholder's new text. With `unquantify`, `= ANY($1)` becomes `= ($1)`. */
export function rewritePlaceholders(
  text: string,
  placeholders: readonly Placeholder[],
  write: (index: number) => string,
  unquantify: (index: number) => boolean = (): boolean => false,
): string {
  const edits = placeholders.flatMap(({ index, token, quantifier }): Edit[] => [
    ...(quantifier !== undefined && unquantify(index) ? [{ ...quantifier, text: '' }] : []),
    { ...token, text: ` ${write(index)} ` },
  ]);
  return applyEdits(text, edits);
}

/** The type that DuckDB worked out for a parameter, counted from one. */
export function inferredType(statement: DuckDBPreparedStatement, position: number): DuckDBType | undefined {
  return isResolved(statement.parameterTypeId(position)) ? statement.parameterType(position) : undefined;
}

export function isResolved(id: DuckDBTypeId): boolean {
  return id !== DuckDBTypeId.INVALID && id !== DuckDBTypeId.ANY;
}
