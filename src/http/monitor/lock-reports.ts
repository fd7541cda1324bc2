import { setTimeout as delay } from 'node:timers/promises';
import type { LockWatch } from '../../hot-rows/diagnosis/lock-watch.js';
import type * as found from '../../hot-rows/diagnosis/report.js';
import type { LockChain, LockReport, LockSession } from '../api/contract/index.js';

/** Each look costs the server a connection and a reading of its lock table. */
const FRESH_MS = 3000;
const PATIENCE_MS = 2000;

interface Looks {
  latest: found.LockReport | undefined;
  /** Infinity while a look is under way. */
  staleAt: number;
  awaited: Promise<unknown>;
}

/** Lock reports for those who poll: all share one look, and none waits long for a silent server. */
export class LockReports {
  private readonly looks = new Map<string, Looks>();

  constructor(private readonly watch: LockWatch) {}

  /** `limit` is for the chains, and for the waiters of each. */
  async recent(warehouse: string, limit: number): Promise<LockReport> {
    const looks = this.looks.get(warehouse) ?? { latest: undefined, staleAt: 0, awaited: Promise.resolve() };
    this.looks.set(warehouse, looks);
    if (performance.now() >= looks.staleAt) {
      looks.staleAt = Number.POSITIVE_INFINITY;
      const look = this.watch
        .report(warehouse)
        .then((report) => {
          looks.latest = report;
        })
        .finally(() => {
          looks.staleAt = performance.now() + FRESH_MS;
        });
      looks.awaited = Promise.race([look, delay(PATIENCE_MS, undefined, { ref: false })]);
    }
    await looks.awaited;
    const { latest } = looks;
    const isLate = looks.staleAt === Number.POSITIVE_INFINITY;
    return {
      warehouse,
      checked_at: latest?.checkedAt ?? new Date().toISOString(),
      waiting: latest?.waiting ?? 0,
      chains: (latest?.chains ?? []).slice(0, limit).map((chain) => chainOf(chain, limit)),
      deadlocks: latest?.deadlocks ?? null,
      lock_timeouts: latest?.lockTimeouts ?? null,
      gaps: [...(isLate ? ['The server has not answered the latest check yet.'] : []), ...(latest?.gaps ?? [])],
    };
  }
}

function chainOf(chain: found.LockChain, limit: number): LockChain {
  return {
    waiting: chain.waiting,
    longest_wait_ms: chain.longestWaitMs,
    root: chain.root && sessionOf(chain.root),
    is_cycle: chain.isCycle,
    target: chain.target,
    waiters: chain.waiters.slice(0, limit).map(({ session, target, waitedMs, blockedBy }) => ({
      ...sessionOf(session),
      target,
      waited_ms: waitedMs,
      blocked_by: blockedBy,
    })),
    held_rows: chain.heldRows
      .slice(0, limit)
      .map(({ target, waiting, longestWaitMs }) => ({ target, waiting, longest_wait_ms: longestWaitMs })),
    remedy: [...chain.remedy],
  };
}

function sessionOf(session: found.LockSession): LockSession {
  return {
    server_pid: session.serverPid,
    pid: session.clientPid,
    user: session.user,
    application_name: session.application,
    state: session.state,
    transaction_ms: session.transactionMs,
    idle_ms: session.idleMs,
    query: session.query,
  };
}
