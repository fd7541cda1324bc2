import { Admission } from '../../admission/admission.js';
import { systemClock } from '../../admission/clock.js';
import { NO_DEFINITIONS } from '../../admission/definitions.js';
import type { Demand, Ticket } from '../../admission/ticket.js';
import { GatewayError } from '../../errors.js';

const PLACEMENT = { warehouse: 'sluice', queue: 'system_tables', classifier: undefined };
const PROPERTIES = { max_concurrency: 2, max_queue_size: 200, queue_timeout_ms: 60_000 };
const DEMAND: Demand = { user: '', digest: '', inTransaction: false, holdsSlot: false };
const MAX_RUN_MS = 30_000;

/** Bounds the work of the system tables' SQL, with a queue of its own that no definition can touch. */
export class Gate {
  private readonly admission: Admission;
  private readonly active = new Map<AbortController, Promise<unknown>>();

  constructor(onFault: (error: unknown) => void) {
    this.admission = new Admission(systemClock, onFault);
    const { warehouse, queue } = PLACEMENT;
    this.admission.define({
      ...NO_DEFINITIONS,
      queues: [{ warehouse, name: queue, properties: PROPERTIES, classifiers: [] }],
    });
  }

  /** The signal that `work` gets also fires at the time limit and on `close`. */
  async run<T>(signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    const controller = new AbortController();
    const forward = (): void => controller.abort(signal.reason);
    signal.addEventListener('abort', forward);
    const result = this.runInSlot(controller, work);
    this.active.set(controller, result);
    try {
      return await result;
    } finally {
      this.active.delete(controller);
      signal.removeEventListener('abort', forward);
    }
  }

  async close(): Promise<void> {
    const reason = new GatewayError('shutting-down', 'Sluice is shutting down');
    for (const controller of this.active.keys()) controller.abort(reason);
    await Promise.allSettled(this.active.values());
  }

  private async runInSlot<T>(controller: AbortController, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const ticket = await new Promise<Ticket>((resolve) => {
      const requested = this.admission.request(PLACEMENT, { onDecided: resolve, onStillWaiting: () => {} }, DEMAND);
      if (requested.state !== 'waiting') resolve(requested);
      else controller.signal.addEventListener('abort', () => resolve(requested));
    });
    const timer = setTimeout(() => {
      controller.abort(new GatewayError('cancelled', `a query on system tables may run for ${MAX_RUN_MS} ms at most`));
    }, MAX_RUN_MS);
    try {
      controller.signal.throwIfAborted();
      if (ticket.error) throw ticket.error;
      return await work(controller.signal);
    } finally {
      clearTimeout(timer);
      ticket.release();
    }
  }
}
