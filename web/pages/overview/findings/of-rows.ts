import type { HotRow, LockReport, Workload } from '../../../data/contract';
import { count, duration, plural, sentence } from '../../../lib/format';
import { describeTarget } from '../../../lib/locks';
import { busiest, type Finding } from './finding';

export const HOT_ROW_WAITERS = 5;

export function ofHotRow(row: HotRow, workloads: readonly Workload[]): Finding {
  const { warehouse, table, key, reason, merge_ratio: ratio } = row;
  const fate =
    reason === null && ratio !== null && ratio > 1 ? `They are merged, ${ratio.toFixed(1)} to 1.` : undefined;
  return {
    key: `row ${warehouse} ${row.database} ${row.schema} ${table} ${key}`,
    tone: fate ? 'accent' : 'warn',
    headline: `Row ${key} of ${table} is hot`,
    detail: `${count(row.waiting)} statements wait for it. ${fate ?? sentence(`They are not merged${reason ? `: ${reason}` : ''}`)}`,
    warehouse,
    culprit: busiest(workloads.filter((each) => each.warehouse === warehouse && each.digest === row.digest)),
    remedies: ['locks'],
  };
}

/** Of the longest chain. */
export function ofLocks({ warehouse, chains: [chain, ...others] }: LockReport): Finding | undefined {
  if (!chain) return undefined;
  const { root, waiting, target } = chain;
  const holder =
    root?.state === 'idle'
      ? `The holder has been idle in its transaction${root.idle_ms === null ? '' : ` for ${duration(root.idle_ms)}`}.`
      : root?.transaction_ms && `The holder's transaction has been open for ${duration(root.transaction_ms)}.`;
  const rest = others.length > 0 && `Others wait behind ${plural(others.length, 'more holder')}.`;
  return {
    key: `locks ${warehouse}`,
    tone: 'bad',
    headline: `${plural(waiting, 'transaction')} blocked on ${describeTarget(target)}`,
    detail: [chain.is_cycle && 'It is a deadlock.', holder, rest].filter(Boolean).join(' '),
    warehouse,
    blocker: root ?? undefined,
    remedies: ['disconnect', 'locks'],
  };
}
