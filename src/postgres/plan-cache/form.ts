import { parseSync } from 'libpg-query';
import type { SqlText } from '../../statement/shape.js';
import { isLiteral, isNumber, Kind } from '../dialect/lexer.js';
import { eachToken, type Tokens, textAt, words } from '../dialect/tokens.js';
import { type Place, Places, queryOf } from './places.js';

/** A literal with no more values than this stays in the SQL, so that each value has a plan of its own. */
const FEW_VALUES = 3;
const LONGEST_NOTED_VALUE = 128;
/** `date 'x'` means `'x'::date` for these. */
const PREFIX_TYPES = words('date time timestamp timestamptz interval uuid');

export interface Slot {
  readonly column: Place['column'];
  readonly isCast: boolean;
}

/** A literal that a parameter could stand for. It is lifted once it has shown many values. */
export class LiteralSlot implements Slot {
  readonly column: Place['column'];
  readonly isCast: boolean;
  private values: Set<string> | undefined = new Set();

  /** `prefix`: the token before it, if that goes with it: a minus sign or a type's name. */
  constructor(
    { column, cast }: Place,
    readonly prefix: string | undefined,
  ) {
    this.column = column;
    this.isCast = cast !== undefined;
  }

  varies(value: string): boolean {
    if (this.values && this.values.add(value.slice(0, LONGEST_NOTED_VALUE)).size > FEW_VALUES) this.values = undefined;
    return this.values === undefined;
  }
}

/** Where the texts of one shape have values that a prepared statement can take as parameters. */
export interface Form {
  /** For each literal, in order. */
  readonly literals: readonly (LiteralSlot | undefined)[];
  /** Each use of a parameter of the client's. */
  readonly parameters: readonly (Slot & { readonly index: number })[];
  /** Its tables have partitions. A plan for any value would have to lock them all. */
  keepsLiterals: boolean;
}

/** Undefined if it must be relayed as it is. The text must be UTF-8, so that the parser's offsets are those of its bytes. */
export function formOf(text: SqlText): Form | undefined {
  const places = placesIn(text);
  if (!places) return undefined;
  const tokens = [...eachToken(text)];
  const literals: Form['literals'][number][] = [];
  const parameters: Form['parameters'][number][] = [];
  for (const [at, { kind, start, text: name }] of tokens.entries()) {
    if (isLiteral(kind)) literals.push(slotAt(tokens, at, places));
    if (kind !== Kind.Parameter) continue;
    const place = places.get(start);
    if (!place) return undefined;
    parameters.push({ index: Number(name.slice(1)) - 1, column: place.column, isCast: place.cast !== undefined });
  }
  return { literals, parameters, keepsLiterals: false };
}

function placesIn({ bytes }: SqlText): ReadonlyMap<number, Place> | undefined {
  try {
    const query = queryOf(parseSync(bytes.toString()).stmts?.[0]?.stmt);
    return query && !query.intoClause ? new Places(query).found : undefined;
  } catch {
    return undefined;
  }
}

function slotAt(tokens: Tokens, at: number, places: ReadonlyMap<number, Place>): LiteralSlot | undefined {
  const [before, token] = [tokens[at - 1], tokens[at]];
  if (!before || !token) return undefined;
  if (isNumber(token.kind)) {
    const signed = before.text === '-' ? places.get(before.start) : undefined;
    const place = signed ?? places.get(token.start);
    // The cast of a number can fail, which the text does even if no row is read.
    return place && !place.cast ? new LiteralSlot(place, signed && '-') : undefined;
  }
  const place = token.kind === Kind.String ? places.get(token.start) : undefined;
  if (!place) return undefined;
  if (!place.cast || (place.cast.location ?? 0) > token.start) return new LiteralSlot(place, undefined);
  const isPrefixed = place.cast.location === before.start && PREFIX_TYPES.has(textAt(tokens, at - 1));
  return isPrefixed ? new LiteralSlot(place, before.text) : undefined;
}
