import type { Slot } from '../statement/rows/form.js';
import type { IncrementPlan } from '../statement/rows/plan.js';
import type { Amounts } from './access.js';
import { showAmount } from './amount.js';
import type { Replacements } from './job.js';

/** Several increments of one group as one statement, which changes its row only if each of them would, in order. */
export class Sum {
  /** For each increment, what has been added once it has run. */
  private readonly running: (readonly bigint[])[] = [];
  private readonly bounds: bigint[];
  private readonly scales: readonly number[];

  constructor(
    private readonly plan: IncrementPlan,
    increments: readonly Amounts[],
  ) {
    const first = increments[0] as Amounts;
    let totals: readonly bigint[] = first.deltas.map(() => 0n);
    this.scales = first.scales;
    this.bounds = [...first.bounds];
    for (const { deltas, bounds } of increments) {
      for (const [index, { counter, side }] of plan.guards.entries()) {
        const atStart = (bounds[index] as bigint) - (totals[counter] as bigint);
        if (isStricter(atStart, this.bounds[index] as bigint, side)) this.bounds[index] = atStart;
      }
      totals = totals.map((total, counter) => total + (deltas[counter] as bigint));
      this.running.push(totals);
    }
  }

  replacements(): Replacements {
    const { counters, guards } = this.plan;
    const totals = this.running.at(-1) as readonly bigint[];
    const put = (slot: Slot, units: bigint | undefined, counter: number): Replacements[number] => {
      const text = showAmount(slot.negated ? -(units as bigint) : (units as bigint), this.scales[counter] as number);
      // A whole number may stand where only an integer can.
      return { slot, text: counters[counter]?.column.scale ? text.replace(/\.0+$/, '') : text };
    };
    return [
      ...counters.map(({ slot }, counter) => put(slot, totals[counter], counter)),
      ...guards.map(({ slot, counter }, index) => put(slot, this.bounds[index], counter)),
    ];
  }

  /** For each counter, what the increments after this one add. */
  after(index: number): string[] {
    const own = this.running[index] as readonly bigint[];
    return (this.running.at(-1) as readonly bigint[]).map((total, counter) =>
      showAmount(total - (own[counter] as bigint), this.scales[counter] as number),
    );
  }
}

function isStricter(bound: bigint, other: bigint, side: 'above' | 'below'): boolean {
  return side === 'above' ? bound > other : bound < other;
}

/** Whether a row that fails the guards of `one` must fail those of `other` too. */
export function failsWith({ guards }: IncrementPlan, one: Amounts, other: Amounts): boolean {
  return guards.every(({ side }, at) => !isStricter(one.bounds[at] as bigint, other.bounds[at] as bigint, side));
}
