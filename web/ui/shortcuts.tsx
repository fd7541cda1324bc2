import type { ReactElement } from 'react';
import type { Workload } from '../data/contract';

export const SHORTCUT_NAMES = {
  plan_cache: 'plan cache',
  file_index: 'file index',
  shared_result: 'shared result',
  cte_reuse: 'CTE reuse',
} as const;

/** The share of a statement's recent calls that took each shortcut. Most such calls are too quick for the log. */
export function ShortcutShares({ workload }: { workload: Workload }): ReactElement | null {
  const shares = Object.entries(workload.recent_shortcuts).map(([kind, calls]) => {
    const percent = Math.max(1, Math.floor((100 * calls) / workload.recent_calls));
    return `${SHORTCUT_NAMES[kind as keyof typeof SHORTCUT_NAMES]} in ${percent}% of calls`;
  });
  return shares.length > 0 ? <div className="muted small">{shares.join(', ')}</div> : null;
}
