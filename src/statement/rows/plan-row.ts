import type { RowForm } from './form.js';
import type { PlannedValue, RowPlan } from './plan.js';
import { planIncrement } from './plan-increment.js';
import { rowFormOf } from './read-form.js';
import type { RowTable } from './table.js';

/** Undefined if the statement neither names one row of this table nor is an increment. */
export function planRow(form: RowForm, table: RowTable): RowPlan | undefined {
  if (!form.unlisted) return planListed(form, table);
  const names = table.columns.map(({ name }) => name);
  const listed = rowFormOf(form.unlisted.tokens, form.unlisted.dialect, names);
  // DuckDB skips a generated column in such a list, where the others want DEFAULT for it.
  const isGenerated = (name: string): boolean =>
    table.columns.some((column) => column.name === name && column.follows.some((source) => source !== '*'));
  return listed && !listed.increment?.proposed?.some(({ column }) => isGenerated(column))
    ? planListed(listed, table)
    : undefined;
}

function planListed(form: RowForm, table: RowTable): RowPlan | undefined {
  const given = (name: string): PlannedValue[] => {
    const slot = form.equalities.find(({ column }) => column === name)?.slot;
    const column = table.columns.find((each) => each.name === name);
    return slot && column ? [{ column, slot }] : [];
  };
  const isToday = (name: string): boolean =>
    form.increment?.proposed?.some(({ column, clock }) => column === name && /date$/.test(clock?.name ?? '')) ===
      true && table.columns.some((column) => column.name === name && column.type.toLowerCase() === 'date');
  const unique = table.keys.find((key) => key.every((name) => given(name).length > 0 || isToday(name)));
  if (!unique && !form.increment) return undefined;
  const names = unique ?? form.equalities.map(({ column }) => column);
  const key = names.flatMap(given);
  const isGivenInPart = (other: readonly string[]): boolean => other.some((name) => given(name).length > 0);
  return {
    form,
    table,
    keyId: JSON.stringify([table.schema, table.name, ...names]),
    key,
    isUnique: unique !== undefined,
    datedColumns: names.filter(isToday),
    isAmbiguous: form.command === 'INSERT' && table.keys.some((other) => other !== unique && isGivenInPart(other)),
    increment: form.increment && planIncrement(form.increment, table, unique && key),
  };
}
