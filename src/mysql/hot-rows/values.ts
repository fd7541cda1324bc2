import type { Values } from '../../hot-rows/job.js';
import type { Slot } from '../../statement/rows/form.js';
import type { PlannedValue, RowPlan } from '../../statement/rows/plan.js';
import type { TableColumn } from '../../statement/rows/table.js';
import { isLiteral, Kind, Lexer } from '../dialect/lexer.js';
import { sourceOf } from '../dialect/sql-text.js';
import type { Source, Token } from '../dialect/tokens.js';
import type { Request } from '../session/request.js';
import { type BoundValue, boundValuesOf } from './bound-values.js';
import { type Meaning, meaningOfBound, meaningOfLiteral } from './meaning.js';

type Literal = Pick<Token, 'kind' | 'start' | 'end'>;

/** A whole batch of these stays far within a BIGINT, and one of the second kind within a double's digits. */
const SMALL_INTEGER = /^-?\d{1,15}$/;
const SMALL_DOUBLE = /^-?\d{1,12}$/;
const DATE = /^\d{4}-\d\d-\d\d$/;
const DATE_TIME = /^\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?:\.\d{1,6})?)?$/;
const NONE: readonly BoundValue[] = [];

/** The literals and parameters of one request, read as its server would read them. */
export class RequestValues implements Values {
  private constructor(
    readonly source: Source,
    private readonly row: RowPlan,
    private readonly literals: readonly Literal[],
    readonly bound: readonly BoundValue[],
    private readonly zone: { readonly skipsTimes: boolean },
  ) {}

  static of(
    { text, execution }: Request,
    row: RowPlan,
    zone: { readonly skipsTimes: boolean },
  ): RequestValues | undefined {
    const source = sourceOf(text);
    const lexer = new Lexer(source.bytes, source.rules);
    const literals: Literal[] = [];
    let placeholders = 0;
    for (let kind = lexer.next(); kind !== Kind.End; kind = lexer.next()) {
      if (isLiteral(kind)) literals.push({ kind, start: lexer.start, end: lexer.end });
      else if (kind === Kind.Parameter) placeholders++;
    }
    const bound = execution ? boundValuesOf(execution) : NONE;
    return bound?.length === placeholders ? new RequestValues(source, row, literals, bound, zone) : undefined;
  }

  get literalCount(): number {
    return this.literals.length;
  }

  get parameterCount(): number {
    return this.bound.length;
  }

  raw(kind: Slot['kind'], index: number): string {
    if (kind === 'literal') {
      const { start, end } = this.literals[index] as Literal;
      return this.source.bytes.toString('latin1', start, end);
    }
    const { type, bytes } = this.bound[index] as BoundValue;
    return bytes ? `${type}:${bytes.toString('latin1')}` : '';
  }

  text(slot: Slot): string | undefined {
    const meaning = this.meaning(slot);
    return meaning && this.isCertain(slot, meaning) ? meaning.text : undefined;
  }

  meaning({ kind, index }: Slot): Meaning | undefined {
    if (kind === 'literal') return meaningOfLiteral(this.source, this.literals[index] as Literal);
    return meaningOfBound(this.bound[index] as BoundValue, this.source.rules.encoding);
  }

  /** The server converts a value by what it meets, so that depends on the slot's part in the statement. */
  private isCertain(slot: Slot, meaning: Meaning): boolean {
    const { key, increment } = this.row;
    const isIt = (other: { readonly slot: Slot }): boolean => other.slot.token === slot.token;
    const part = key.find(isIt);
    if (part) return part.column.kind !== 'text' || meaning.type === 'string';
    if (!increment) return true;
    const { counters, guards, stamps, form } = increment;
    const stamp = stamps.find(isIt);
    if (stamp) return this.isStorable(meaning, stamp.column);
    const counter = counters.find(isIt) ?? counters[guards.find(isIt)?.counter ?? -1];
    if (counter) return isExactAmount(meaning, slot, counter);
    const isFallback = form.counters.some(({ fallback }) => fallback?.token === slot.token);
    return !isFallback || meaning.type === 'exact' || counters.every(({ column }) => column.kind === 'integer');
  }

  /** Only the last member's stamp meets the server, so no other may be one that it would refuse or warn about. */
  private isStorable({ type, text }: Meaning, column: TableColumn): boolean {
    if (type !== 'string' && type !== 'time') return false;
    if (column.type === 'date') return DATE.test(text);
    return DATE_TIME.test(text) && !(column.type.startsWith('timestamp') && this.zone.skipsTimes);
  }
}

/** With a double or a string, a decimal counter would be rounded at each step. */
function isExactAmount({ type, text }: Meaning, { casts }: Slot, { column }: PlannedValue): boolean {
  if (type === 'double' || type === 'string') return column.kind === 'integer' && SMALL_DOUBLE.test(text);
  return (column.kind !== 'integer' && casts.length === 0) || SMALL_INTEGER.test(text);
}
