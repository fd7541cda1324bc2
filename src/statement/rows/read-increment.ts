import { assignmentOf, columnOf, comparisonOf, dependenciesOf, negate, slotOf } from './expressions.js';
import type { Assignment, CounterForm, Guard, IncrementForm, Slot } from './form.js';
import { argumentsOf, dottedNameAt, findOuter, type Span, splitAt, unwrap, wordAt } from './span.js';

/** The clauses of an UPDATE or an upsert. */
export interface Write {
  readonly sets: readonly { readonly column: string; readonly value: Span }[];
  readonly conditions: readonly Span[];
  readonly returning: Span | undefined;
  /** An upsert's VALUES, and the name by which its SET refers to them. */
  readonly proposal?: { readonly values: ReadonlyMap<string, Span>; readonly alias: string | undefined };
  readonly obstacle: string | undefined;
}

/** Undefined if no column is set to a sum with itself. */
export function incrementOf(write: Write): IncrementForm | undefined {
  return write.sets.some(({ column, value }) => isSumWith(column, value))
    ? new IncrementReader(write).read()
    : undefined;
}

function isSumWith(column: string, value: Span): boolean {
  return value.some(({ name }) => name === column) && value.some(({ word }) => word === '+' || word === '-');
}

class IncrementReader {
  private readonly counters: CounterForm[] = [];
  private readonly guards: Guard[] = [];
  private readonly assignments: Assignment[] = [];
  private readonly conditionNames: string[] = [];
  private conditionsReadClock = false;
  private insertId: number | undefined;
  private obstacle: string | undefined;

  constructor(private readonly write: Write) {
    this.obstacle = write.obstacle;
  }

  read(): IncrementForm {
    const { sets, conditions, returning, proposal } = this.write;
    if (new Set(sets.map(({ column }) => column)).size < sets.length) this.obstacle ??= 'it sets a column twice';
    for (const { column, value } of sets) this.readSet(column, unwrap(value));
    for (const condition of conditions) this.readCondition(condition);
    const proposed = proposal && [...proposal.values].flatMap(([column, value]) => this.readProposed(column, value));
    const returned = returning && splitAt(returning, ',').flatMap((item) => this.readReturned(item));
    const { counters, guards, assignments, conditionNames, conditionsReadClock, insertId, obstacle } = this;
    return {
      counters,
      guards,
      assignments,
      proposed,
      conditionNames,
      conditionsReadClock,
      returned,
      insertId,
      obstacle,
    };
  }

  private readSet(column: string, value: Span): void {
    const [remembered, extra] = argumentsOf(value, 'last_insert_id') ?? [];
    const counter = this.counterOf(column, remembered && !extra ? unwrap(remembered) : value);
    if (counter) {
      if (remembered) this.insertId = this.counters.length;
      this.counters.push(counter);
      return;
    }
    const assignment = assignmentOf(column, this.proposedIn(value, column) ?? value);
    if (assignment) this.assignments.push(assignment);
    else this.obstacle ??= `it sets ${column} to an expression that is neither a plain sum nor a value`;
  }

  private counterOf(column: string, sum: Span): CounterForm | undefined {
    const isSigned = /^[+-]$/.test(wordAt(sum, 0));
    const at = findOuter(sum, ['+', '-'], isSigned ? 1 : 0);
    const [left, right] = [sum.slice(0, at), sum.slice(at + 1)];
    const subtracts = wordAt(sum, at) === '-';
    const isReversed = !subtracts && this.baseOf(column, left) === undefined;
    const base = this.baseOf(column, isReversed ? right : left);
    const amount = isReversed ? left : right;
    const proposed = this.proposedIn(amount, column);
    const slot = slotOf(proposed ?? amount);
    if (!base || !slot) return undefined;
    return { column, delta: subtracts ? negate(slot) : slot, ...base, isProposed: proposed !== undefined };
  }

  /** Defined if the expression is the column's stored value. */
  private baseOf(column: string, expression: Span): { fallback: Slot | undefined } | undefined {
    const [first, second, third] = argumentsOf(unwrap(expression), 'coalesce', 'ifnull') ?? [];
    const fallback = second && !third ? slotOf(second) : undefined;
    const stored = fallback ? (first as Span) : expression;
    return columnOf(stored)?.column === column && !this.proposedIn(stored, column) ? { fallback } : undefined;
  }

  /** The upsert's own value for the column, if that is what the expression refers to. */
  private proposedIn(expression: Span, column: string): Span | undefined {
    const { proposal } = this.write;
    const [argument] = argumentsOf(unwrap(expression), 'values', 'value') ?? [];
    const reference = columnOf(argument ?? expression);
    if (!proposal || reference?.column !== column) return undefined;
    const isProposed = argument !== undefined || (reference.owner !== undefined && reference.owner === proposal.alias);
    // A column that VALUES leaves out has its default there, which is no value of the statement's.
    return isProposed ? (proposal.values.get(column) ?? []) : undefined;
  }

  private readCondition(condition: Span): void {
    const comparison = comparisonOf(condition);
    const isOnCounter = this.counters.some(({ column }) => column === comparison?.column);
    if (comparison && comparison.relation !== 'equal' && isOnCounter) {
      this.guards.push({ column: comparison.column, slot: comparison.slot, side: comparison.relation });
      return;
    }
    const dependencies = dependenciesOf(condition);
    if (!dependencies) this.obstacle ??= 'a condition has a function, a subquery or a variable';
    this.conditionNames.push(...(dependencies?.names ?? []));
    this.conditionsReadClock ||= dependencies?.readsClock ?? false;
  }

  private readProposed(column: string, value: Span): Assignment[] {
    if (value.length === 1 && wordAt(value, 0) === 'default') return [];
    const assignment = assignmentOf(column, value);
    if (!assignment) this.obstacle ??= `it would insert an expression into ${column}`;
    return assignment ? [assignment] : [];
  }

  private readReturned(item: Span): string[] {
    const isStar = wordAt(item, item.length - 1) === '*';
    const parts = isStar ? item.filter(({ word }) => word !== '.' && word !== '*') : undefined;
    const name = dottedNameAt(item, 0);
    const label = item.slice(name?.next).filter(({ word }) => word !== 'as');
    const isPlain = parts ? item.length === 2 * parts.length + 1 : name && label.length <= 1 && label.every(isLabel);
    const owner = parts ? parts.at(-1)?.name : name?.parts.at(-2);
    if (isPlain && owner !== 'old') return [isStar ? '*' : (name?.parts.at(-1) as string)];
    this.obstacle ??= 'it returns an expression';
    return [];
  }
}

/** The two words are operators that stand after their operand. */
function isLabel({ name, word }: Span[number]): boolean {
  return name !== undefined && word !== 'isnull' && word !== 'notnull';
}
