import type { Slot } from '../statement/rows/form.js';
import type { IncrementPlan } from '../statement/rows/plan.js';
import type { TableColumn } from '../statement/rows/table.js';
import type { Amounts } from './access.js';
import { readAmount, scaleOf } from './amount.js';
import type { Values } from './job.js';
import { isPlainTime } from './plain-time.js';

const WHOLE_TYPE = /^(?:(?:small|big)?int|int[248]|integer|signed)$/;
/** DuckDB's NUMERIC has no more. */
const DIGITS_OF_NUMERIC = 3;

interface Layout {
  readonly id: number;
  /** The slots of the deltas and bounds. */
  readonly amounts: ReadonlySet<number>;
}

const layouts: WeakMap<IncrementPlan, Layout> = new WeakMap();
let layoutCount = 0;

/** The amounts of one execution, or why they cannot be summed with others. */
export function readAmounts(plan: IncrementPlan, values: Values): Amounts | string {
  const layout = layouts.get(plan) ?? addLayout(plan);
  const deltas: bigint[] = [];
  const scales: number[] = [];
  let group = `${layout.id}`;
  for (const { column, slot } of plan.counters) {
    const text = values.text(slot);
    // Where each value has its own digits, the steps on the way to a sum are known only if all deltas have the same.
    const scale = column.scale ?? scaleOf(text ?? '');
    const delta = signedAmount(text, slot, column, scale);
    if (delta === undefined) return `the amount for ${column.name} is no plain number, or would be rounded`;
    deltas.push(delta);
    scales.push(scale);
    group += (delta > 0n ? '+' : delta < 0n ? '-' : '=') + scale;
  }
  if (deltas.every((delta) => delta === 0n)) return 'it adds zero';
  for (const { fallback } of plan.form.counters) {
    if (fallback && values.text(fallback) !== '0') return 'its COALESCE has another default than 0';
  }
  const bounds: bigint[] = [];
  for (const { counter, slot } of plan.guards) {
    const { column } = plan.counters[counter] as IncrementPlan['counters'][number];
    const bound = signedAmount(values.text(slot), slot, column, scales[counter] as number);
    const isCastDown = slot.casts.length > 0 && scales[counter] !== 0;
    if (bound === undefined || isCastDown) return `the bound on ${column.name} is no plain number, or would be rounded`;
    bounds.push(bound);
  }
  return { deltas, scales, bounds, group: group + otherValues(plan, layout, values) };
}

function signedAmount(text: string | undefined, slot: Slot, column: TableColumn, scale: number): bigint | undefined {
  if (text === undefined) return undefined;
  const hasPoint = text.includes('.');
  const keepsIt = (type: string): boolean =>
    type === 'numeric' ? scaleOf(text) <= DIGITS_OF_NUMERIC : !hasPoint && WHOLE_TYPE.test(type);
  if ((hasPoint && column.kind === 'integer') || !slot.casts.every(keepsIt)) return undefined;
  const units = readAmount(text, scale);
  return units !== undefined && slot.negated ? -units : units;
}

/** Every value that must be the same in statements that are merged. A time counts only if a server might refuse it. */
function otherValues({ stamps }: IncrementPlan, layout: Layout, values: Values): string {
  const free = stamps.flatMap(({ slot }) =>
    isPlainTime(values.text(slot) ?? '') ? codeOf(slot.kind, slot.index) : [],
  );
  let joined = '';
  for (const kind of ['literal', 'parameter'] as const) {
    const count = kind === 'literal' ? values.literalCount : values.parameterCount;
    for (let index = 0; index < count; index++) {
      const code = codeOf(kind, index);
      if (layout.amounts.has(code) || free.includes(code)) continue;
      const raw = values.raw(kind, index);
      joined += ` ${code} ${raw.length} ${raw}`;
    }
  }
  return joined;
}

function codeOf(kind: Slot['kind'], index: number): number {
  return kind === 'literal' ? 2 * index : 2 * index + 1;
}

function addLayout(plan: IncrementPlan): Layout {
  const amounts = new Set([...plan.counters, ...plan.guards].map(({ slot }) => codeOf(slot.kind, slot.index)));
  const layout = { id: ++layoutCount, amounts };
  layouts.set(plan, layout);
  return layout;
}
