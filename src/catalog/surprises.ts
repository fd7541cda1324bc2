import type { Logger } from 'pino';
import type { Definitions } from '../admission/definitions.js';
import { SERVERLESS } from '../admission/queue-properties.js';
import type { Config } from '../config/config.js';

/** Logs where the stored definitions make the gateway do other than its configuration suggests. */
export function warnOfSurprises(definitions: Definitions, { warehouses }: Config, log: Logger): void {
  const { queues, defaultWarehouse, userDefaults } = definitions;
  const missing = (names: (string | undefined)[]): Set<string> =>
    new Set(names.filter((name) => name !== undefined).filter((name) => name !== SERVERLESS && !warehouses.has(name)));
  for (const warehouse of missing(queues.map((queue) => queue.warehouse))) {
    log.warn({ warehouse }, 'keeping the queues of a warehouse that is not configured');
  }
  for (const warehouse of missing([defaultWarehouse, ...userDefaults.map((each) => each.warehouse)])) {
    log.warn({ warehouse }, 'passing over a default warehouse that is not configured');
  }
  for (const warehouse of missing(queues.map(({ properties }) => properties.rerun_big_query_on_computing_resource))) {
    log.warn({ warehouse }, 'rerunning on serverless in place of a warehouse that is not configured');
  }
  for (const { warehouse, name } of queues.filter((queue) => warehouses.has(queue.name))) {
    log.warn({ warehouse, queue: name }, 'a queue is named like a warehouse: name its warehouse in every CALL on it');
  }
  for (const { name: warehouse, state, slots } of definitions.warehouses) {
    const configured = warehouses.get(warehouse)?.slots;
    if (configured === undefined) continue;
    if (state !== 'running') log.warn({ warehouse }, `the warehouse is ${state} until an admin resumes it`);
    if (slots !== undefined && slots !== configured && configured !== Infinity) {
      log.warn({ warehouse, slots }, 'hg_alter_warehouse overrides the configured slots');
    }
  }
}
