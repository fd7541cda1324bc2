import type { Admission } from '../../admission/admission.js';
import type { ClientFacts } from '../../admission/ticket.js';
import type { StatementRun } from '../activity.js';
import { Digests } from './digests.js';
import { Tally } from './tally.js';

/** What every finished statement is counted into. */
export class Statistics {
  readonly digests = new Digests();
  /** Keyed by the live queue, so that a dropped queue takes its tally with it. */
  private readonly queues = new WeakMap<object, Tally>();

  constructor(private readonly admission: Admission) {}

  count(client: ClientFacts, run: StatementRun, durationMs: number): void {
    this.digests.tallyFor(client, run.statement).count(run, durationMs);
    if (run.placement) this.ofQueue(run.placement.warehouse, run.placement.queue)?.count(run, durationMs);
  }

  ofQueue(warehouse: string, name: string): Tally | undefined {
    const queue = this.admission.queue(warehouse, name);
    if (!queue) return undefined;
    if (!this.queues.has(queue)) this.queues.set(queue, new Tally());
    return this.queues.get(queue);
  }
}
