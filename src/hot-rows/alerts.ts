import type { Logger } from 'pino';

export interface Alert {
  readonly kind: 'lock-waits' | 'counter-write-back' | 'redis';
  readonly warehouse: string;
  /** In whole sentences, with the remedy. */
  readonly message: string;
  readonly raisedAt: Date;
}

/** What needs an operator now. There is at most one alert of each kind for a warehouse. */
export class Alerts {
  private readonly raised = new Map<string, Alert>();

  constructor(private readonly log: Logger) {}

  /** Raising it again only brings its message up to date. */
  raise(kind: Alert['kind'], warehouse: string, message: string): void {
    const known = this.raised.get(`${kind} ${warehouse}`);
    if (!known) this.log.warn({ alert: kind, warehouse }, message);
    this.raised.set(`${kind} ${warehouse}`, { kind, warehouse, message, raisedAt: known?.raisedAt ?? new Date() });
  }

  clear(kind: Alert['kind'], warehouse: string): void {
    if (this.raised.delete(`${kind} ${warehouse}`)) this.log.info({ alert: kind, warehouse }, 'the alert is over');
  }

  list(): Alert[] {
    return [...this.raised.values()];
  }
}
