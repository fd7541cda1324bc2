import type { CounterForm } from '../../statement/rows/form.js';
import type { IncrementPlan, RowPlan } from '../../statement/rows/plan.js';
import { quoted } from '../dialect/quoted.js';
import type { RequestValues } from './values.js';

/** Up to here, and a batch beyond it, a double holds every integer. */
const EXACT_DOUBLES = 2 ** 52;

/**
 * From some stored values, N steps do not do what one step of N does. This assignment, put before the statement's own,
 * changes nothing but fails on those values: adding 1 to the largest integer is an error in every sql_mode.
 * Undefined if there are none.
 */
export function preconditionOf({ form, increment }: RowPlan, values: RequestValues): string | undefined {
  const { counters, guards, form: sums } = increment as IncrementPlan;
  // An upsert's alias for its proposed row has the same column names.
  const owner = form.command === 'INSERT' ? `${quoted(form.table.name)}.` : '';
  const faults = counters.flatMap(({ column, slot }, index) => {
    const { fallback, isProposed } = sums.counters[index] as CounterForm;
    const name = owner + quoted(column.name);
    const types = [isProposed ? undefined : slot, fallback].map((each) => each && values.meaning(each)?.type);
    const found: string[] = [];
    // NULL stays NULL, so whether each step changes the row would depend on its other values.
    if (column.isNullable && !fallback && !guards.some(({ counter }) => counter === index))
      found.push(`${name} IS NULL`);
    // Each step's result is unsigned, so one below zero fails.
    if ((sums.insertId !== undefined || types.includes('unsigned')) && !column.type.includes('unsigned'))
      found.push(`${name} < 0`);
    if (column.type.startsWith('bigint') && (types.includes('double') || types.includes('string')))
      found.push(`${name} NOT BETWEEN -${EXACT_DOUBLES} AND ${EXACT_DOUBLES}`);
    return found;
  });
  if (faults.length === 0) return undefined;
  const target = quoted(counters[0]?.column.name ?? '');
  return `${target} = IF(~0 + (${faults.join(' OR ')}), ${owner}${target}, ${owner}${target}),`;
}
