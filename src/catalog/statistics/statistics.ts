import type { Admission } from '../../admission/admission.js';
import type { ClientFacts } from '../../admission/ticket.js';
import type { StatementRun } from '../activity.js';
import { countShortcuts, type ShortcutCounts } from '../shortcuts.js';
import { Digests } from './digests.js';
import { Latencies } from './latencies.js';
import { Tally } from './tally.js';

/** What every finished statement is counted into. */
export class Statistics {
  readonly digests = new Digests();
  /** By warehouse. */
  readonly shortcuts = new Map<string, ShortcutCounts>();
  /** Keyed by the live queue, so that a dropped queue takes its tally with it. */
  private readonly queues = new WeakMap<object, { tally: Tally; latencies: Latencies }>();
  private readonly outsideQueues = new Map<string, Latencies>();

  constructor(private readonly admission: Admission) {}

  count(client: ClientFacts, run: StatementRun, durationMs: number): void {
    this.digests.tallyFor(client, run.statement).count(run, durationMs);
    if (run.shortcuts) {
      this.shortcuts.set(client.warehouse, countShortcuts(this.shortcuts.get(client.warehouse) ?? {}, run.shortcuts));
    }
    const queue = run.placement && this.countsOf(run.placement.warehouse, run.placement.queue);
    queue?.tally.count(run, durationMs);
    (queue?.latencies ?? this.latenciesOutsideQueues(client.warehouse)).count(durationMs, run.error !== undefined);
  }

  ofQueue(warehouse: string, name: string): Tally | undefined {
    return this.countsOf(warehouse, name)?.tally;
  }

  latenciesOutsideQueues(warehouse: string): Latencies {
    const known = this.outsideQueues.get(warehouse);
    if (known) return known;
    const latencies = new Latencies();
    this.outsideQueues.set(warehouse, latencies);
    return latencies;
  }

  countsOf(warehouse: string, name: string): { tally: Tally; latencies: Latencies } | undefined {
    const queue = this.admission.queue(warehouse, name);
    if (!queue) return undefined;
    if (!this.queues.has(queue)) this.queues.set(queue, { tally: new Tally(), latencies: new Latencies() });
    return this.queues.get(queue);
  }
}
