import type { CounterForm, IncrementForm, Slot } from './form.js';
import type { IncrementPlan, PlannedValue } from './plan.js';
import type { Constraint, RowTable, TableColumn } from './table.js';

const TIME_TYPE = /^(?:date|datetime|timestamptz|timestamp(?: with(?:out)? time zone)?)$/;

/** `key` is undefined if the statement gives no unique key. */
export function planIncrement(
  form: IncrementForm,
  table: RowTable,
  key: readonly PlannedValue[] | undefined,
): IncrementPlan {
  return new Judge(form, table, key).plan();
}

/** Looks for anything that can tell one step of N from N steps of one. */
class Judge {
  private readonly columns: ReadonlyMap<string, TableColumn>;
  /** The counters, and the generated columns that follow them. */
  private readonly moving: ReadonlySet<string>;
  private readonly changed: ReadonlySet<string>;
  private readonly returned: readonly string[] | undefined;

  constructor(
    private readonly form: IncrementForm,
    private readonly table: RowTable,
    private readonly key: readonly PlannedValue[] | undefined,
  ) {
    this.columns = new Map(table.columns.map((column) => [column.name, column]));
    this.moving = this.withFollowers(form.counters.map(({ column }) => column));
    // An upsert may set its key to what it is already.
    const assigned = form.assignments.filter(({ slot }) => !key?.some((part) => part.slot.token === slot?.token));
    this.changed = this.withFollowers([...this.moving, ...assigned.map(({ column }) => column), '*']);
    this.returned = form.returned?.flatMap((name) => (name === '*' ? [...this.columns.keys()] : name));
  }

  plan(): IncrementPlan {
    const { form, table, returned } = this;
    const counters = form.counters.flatMap(({ column, delta }) => this.planned(column, delta));
    const guards = form.guards.map((guard) => ({
      ...guard,
      counter: form.counters.findIndex(({ column }) => column === guard.column),
    }));
    const obstacle = table.obstacle ?? form.obstacle ?? this.obstacle();
    return { form, counters, guards, stamps: this.stamps(), returned, obstacle };
  }

  private obstacle(): string | undefined {
    const { form, key, columns, moving, changed, returned = [] } = this;
    if (!key) return 'it does not name one row by a unique key';
    const deciding = [...form.conditionNames, ...key.map(({ column }) => column.name)];
    const named = [...deciding, ...returned, ...moving, ...form.assignments.map(({ column }) => column)];
    const stranger = named.find((name) => !columns.has(name));
    if (stranger !== undefined) return `it names ${stranger}, which is no ordinary column`;
    const ofCounter = form.counters.map((counter) => this.obstacleOf(counter)).find((why) => why !== undefined);
    if (ofCounter !== undefined) return ofCounter;
    const feedback = deciding.find((name) => changed.has(name));
    if (feedback !== undefined) return `a condition that is no simple bound depends on ${feedback}, which it changes`;
    const derived = returned.find((name) => moving.has(name) && !this.isCounter(name));
    if (derived !== undefined) return `it returns ${derived}, which is generated from the counter`;
    const constraint = this.table.constraints.find((each) => !this.allowsSum(each));
    if (constraint) return `the key or constraint ${constraint.name} depends on the counter`;
    const amounts = [...form.counters.map(({ delta }) => delta), ...form.guards.map(({ slot }) => slot)];
    return amounts.every((slot) => coversEveryUse(amounts, slot))
      ? undefined
      : 'one parameter is both an amount and something else';
  }

  private obstacleOf({ column }: CounterForm): string | undefined {
    const { kind, type } = this.columns.get(column) as TableColumn;
    if (kind === 'integer' || kind === 'decimal') return undefined;
    return kind === 'float'
      ? `${column} is a floating-point number, so a sum would be rounded differently`
      : `${column} has the type ${type}, and only integers and decimals are summed`;
  }

  /** Between two values that are within bounds, every step of one sign is too. */
  private allowsSum({ columns, kind }: Constraint): boolean {
    if (!columns.some((name) => this.moving.has(name))) return true;
    const [name, other] = columns.filter((each) => this.changed.has(each));
    const counter = this.form.counters.find(({ column }) => column === name);
    if (!counter || other !== undefined || kind === 'other') return false;
    // These start from zero, and not from a stored value that is known to be within the bounds.
    const mayStartOutside = counter.isProposed || (counter.fallback && this.columns.get(counter.column)?.isNullable);
    return kind === 'zero-bound' || !mayStartOutside;
  }

  /** Only the last of them reaches the table, so nothing there may depend on the others. */
  private stamps(): IncrementPlan['stamps'] {
    const { form, table, returned = [] } = this;
    const stamps = [...form.assignments, ...(form.proposed ?? [])].flatMap((assignment) => {
      const { column, slot } = assignment;
      const reach = this.withFollowers([column]);
      const isFree =
        this.columns.get(column)?.kind === 'time' &&
        slot?.negated === false &&
        slot.casts.every((type) => TIME_TYPE.test(type)) &&
        !table.constraints.some(({ columns }) => columns.some((name) => reach.has(name))) &&
        !returned.some((name) => name !== column && reach.has(name));
      const isStored = form.assignments.includes(assignment);
      return isFree ? this.planned(column, slot).map((value) => ({ ...value, isStored })) : [];
    });
    const slots = stamps.map(({ slot }) => slot);
    return stamps.filter(({ slot }) => coversEveryUse(slots, slot));
  }

  private isCounter(name: string): boolean {
    return this.form.counters.some(({ column }) => column === name);
  }

  private planned(name: string, slot: Slot): PlannedValue[] {
    const column = this.columns.get(name);
    return column ? [{ column, slot }] : [];
  }

  private withFollowers(names: readonly string[]): Set<string> {
    const found = new Set(names);
    // A set's loop also visits what is added on the way.
    for (const name of found) {
      for (const column of this.table.columns) if (column.follows.includes(name)) found.add(column.name);
    }
    return found;
  }
}

function coversEveryUse(slots: readonly Slot[], { kind, index, uses }: Slot): boolean {
  const same = slots.filter((slot) => slot.kind === kind && slot.index === index);
  return new Set(same.map(({ token }) => token)).size === uses;
}
