import { GatewayError } from '../errors.js';
import type { WarehouseState } from './definitions.js';
import type { Outbox } from './outbox.js';

/** Whether a warehouse takes new work. It stays the same object, so that a session can look at it cheaply. */
export class Door {
  state: WarehouseState = 'running';
  private readonly waiters = new Set<() => void>();

  constructor(
    readonly warehouse: string,
    private readonly outbox: Outbox,
  ) {}

  get waiting(): number {
    return this.waiters.size;
  }

  set(state: WarehouseState): void {
    if (state === this.state) return;
    this.state = state;
    for (const wake of this.waiters) this.outbox.add(wake);
  }

  /** Returns a function that ends the wait. */
  wakeOnChange(wake: () => void): () => void {
    this.waiters.add(wake);
    return (): void => void this.waiters.delete(wake);
  }

  refusal(): GatewayError {
    return new GatewayError('suspended', `warehouse ${this.warehouse} is suspended`, {
      hint: 'An admin can start it with hg_resume_warehouse.',
    });
  }
}
