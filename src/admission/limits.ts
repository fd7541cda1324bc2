import { GatewayError } from '../errors.js';
import { NO_LIMIT, type QueueDefinition } from './definitions.js';

/** A queue's limits, with `Infinity` for none, and what a client is told when it meets one. */
export class Limits {
  readonly concurrency: number;
  readonly size: number;
  readonly timeoutMs: number;
  readonly isBlockList: boolean;
  private readonly title: string;

  constructor({ warehouse, name, properties }: QueueDefinition) {
    this.concurrency = limit(properties.max_concurrency);
    this.size = limit(properties.max_queue_size);
    this.timeoutMs = limit(properties.queue_timeout_ms);
    this.isBlockList = this.concurrency === 0 && this.size === 0;
    this.title = `query queue ${warehouse}.${name}`;
  }

  full(): GatewayError {
    const verdict = this.isBlockList ? 'blocks this statement' : 'is full';
    return new GatewayError('queue-full', `${this.title} ${verdict} ${this.cite(`max_queue_size = ${this.size}`)}`);
  }

  timedOut(): GatewayError {
    const cause = this.cite(`queue_timeout_ms = ${this.timeoutMs}`);
    return new GatewayError('queue-timeout', `statement waited too long in ${this.title} ${cause}`);
  }

  emptied(how: 'cleared' | 'dropped'): GatewayError {
    return new GatewayError('queue-cleared', `${this.title} was ${how} while the statement waited ${this.cite()}`);
  }

  stillWaiting(running: number, waiting: number): string {
    return `still waiting in ${this.title}: ${running} running, ${waiting} waiting ${this.cite()}`;
  }

  private cite(...others: string[]): string {
    return `(${[`max_concurrency = ${this.concurrency}`, ...others].join(', ')})`;
  }
}

function limit(value = NO_LIMIT): number {
  return value === NO_LIMIT ? Number.POSITIVE_INFINITY : value;
}
