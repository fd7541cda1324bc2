import type { LockSession, Workload } from '../../../data/contract';

export type Remedy = 'limit' | 'cancel' | 'disconnect' | 'edit-queue' | 'resume' | 'failures' | 'activity' | 'locks';

/** One thing that is wrong now, in plain words. */
export interface Finding {
  readonly key: string;
  readonly tone: 'bad' | 'warn' | 'accent';
  readonly headline: string;
  readonly detail: string;
  readonly warehouse: string | null;
  readonly queue?: string;
  readonly culprit?: Workload;
  readonly blocker?: LockSession;
  /** The likeliest first. */
  readonly remedies: readonly Remedy[];
}

const inFlight = ({ running, waiting }: Workload): number => running + waiting;

/** Those that hold the slots come first, since the many that wait behind them may only be their victims. */
export function busiest(workloads: readonly Workload[]): Workload | undefined {
  return workloads.filter(inFlight).toSorted((a, b) => b.running - a.running || inFlight(b) - inFlight(a))[0];
}

export function mostFailing(workloads: readonly Workload[]): Workload | undefined {
  return workloads
    .filter(({ recent_errors }) => recent_errors > 0)
    .toSorted((a, b) => b.recent_errors - a.recent_errors)[0];
}
