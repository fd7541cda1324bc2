import { GatewayError } from '../errors.js';
import type { QueueDefinition } from './definitions.js';
import { orInfinity, orNoLimit, type QueueProperties, withDefaults } from './queue-properties.js';

export function titleOf({ warehouse, name }: QueueDefinition): string {
  return `query queue ${warehouse}.${name}`;
}

/** What held a statement back at the moment of speaking. */
export interface Crowding {
  readonly concurrency: number;
  readonly userIsAtCap: boolean;
  /** Set if they are all in use. */
  readonly sharedSlots: number | undefined;
  /** Set if the warehouse's memory is short: the properties to cite. */
  readonly memory: string | undefined;
}

/** A queue's limits on running and waiting, with `Infinity` for none, and what a client is told when it meets one. */
export class Limits {
  readonly concurrency: number | 'auto';
  readonly perUser: number;
  readonly size: number;
  readonly timeoutMs: number;
  readonly weight: number;
  readonly isDryRun: boolean;
  readonly isBlockList: boolean;
  private readonly title: string;

  constructor(definition: QueueDefinition) {
    const properties: QueueProperties = withDefaults(definition.properties);
    const { max_concurrency: concurrency } = properties;
    this.concurrency = concurrency === 'auto' ? concurrency : orInfinity(concurrency);
    this.perUser = orInfinity(properties.max_concurrency_per_user);
    this.size = orInfinity(properties.max_queue_size);
    this.timeoutMs = orInfinity(properties.queue_timeout_ms);
    this.weight = properties.weight;
    this.isDryRun = properties.dry_run;
    this.isBlockList = this.concurrency === 0 && this.size === 0;
    this.title = titleOf(definition);
  }

  blocked(): GatewayError {
    const message = `${this.title} blocks this statement (max_concurrency = 0, max_queue_size = 0)`;
    return new GatewayError('queue-full', message);
  }

  full(crowding: Crowding): GatewayError {
    if (this.isBlockList) return this.blocked();
    const cause = this.cite(crowding, `max_queue_size = ${this.size}`);
    return new GatewayError('queue-full', `${this.title} is full ${cause}`);
  }

  timedOut(crowding: Crowding): GatewayError {
    const cause = this.cite(crowding, `queue_timeout_ms = ${this.timeoutMs}`);
    return new GatewayError('queue-timeout', `statement waited too long in ${this.title} ${cause}`);
  }

  emptied(how: 'cleared' | 'dropped', crowding: Crowding): GatewayError {
    const message = `${this.title} was ${how} while the statement waited ${this.cite(crowding)}`;
    return new GatewayError('queue-cleared', message);
  }

  stillWaiting(load: string, crowding: Crowding): string {
    return `still waiting in ${this.title}: ${load} ${this.cite(crowding)}`;
  }

  private cite({ concurrency, userIsAtCap, sharedSlots, memory }: Crowding, ...others: string[]): string {
    const cited = [`max_concurrency = ${this.concurrency === 'auto' ? 'auto, now ' : ''}${orNoLimit(concurrency)}`];
    if (userIsAtCap) cited.push(`max_concurrency_per_user = ${this.perUser}`);
    if (sharedSlots !== undefined) cited.push(`warehouse slots = ${sharedSlots}`);
    if (memory !== undefined) cited.push(`waiting for memory: ${memory}`);
    return `(${[...cited, ...others].join(', ')})`;
  }
}
