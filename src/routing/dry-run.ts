import type { Measure, Policy } from '../admission/policy.js';
import { detourOf, type StatementRun } from '../catalog/activity.js';

/** Notes what a queue in a dry run has left undone. */
export function recordUndone(policy: Policy, run: StatementRun, measure: Measure): void {
  const detour = detourOf(run);
  policy.totals.wouldHave[measure]++;
  detour.wouldHave = [...(detour.wouldHave ?? []), measure];
}
