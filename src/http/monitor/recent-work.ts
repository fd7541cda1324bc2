import { SHORTCUT_KINDS, type ShortcutCounts } from '../../catalog/shortcuts.js';
import type { Digests } from '../../catalog/statistics/digests.js';
import type { Tally } from '../../catalog/statistics/tally.js';

interface Work {
  readonly calls: number;
  readonly errors: number;
  /** Without waits in queues. */
  readonly ms: number;
  readonly shortcuts: ShortcutCounts;
}

function workOf({ calls, errors, totalMs, queuedMs, shortcuts }: Tally): Work {
  return { calls, errors, ms: totalMs - queuedMs, shortcuts: { ...shortcuts } };
}

/** What each digest has done since the mark before last. */
export class RecentWork {
  private older = new WeakMap<Tally, Work>();
  private newer = new WeakMap<Tally, Work>();

  constructor(private readonly digests: Digests) {}

  mark(): void {
    this.older = this.newer;
    this.newer = new WeakMap(this.digests.entries.map(({ tally }) => [tally, workOf(tally)]));
  }

  /** Undefined if it has done nothing. */
  of(tally: Tally): Work | undefined {
    const before = this.older.get(tally);
    if (tally.calls === before?.calls) return undefined;
    const now = workOf(tally);
    if (!before) return now;
    const shortcuts: ShortcutCounts = {};
    for (const kind of SHORTCUT_KINDS) {
      const calls = (now.shortcuts[kind] ?? 0) - (before.shortcuts[kind] ?? 0);
      if (calls > 0) shortcuts[kind] = calls;
    }
    return { calls: now.calls - before.calls, errors: now.errors - before.errors, ms: now.ms - before.ms, shortcuts };
  }
}
