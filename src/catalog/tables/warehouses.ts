import { setTimeout as delay } from 'node:timers/promises';
import { warehouseOf } from '../../admission/definitions.js';
import { isInForce } from '../../admission/elastic-plan.js';
import { orNoLimit } from '../../admission/queue-properties.js';
import { defaultWarehouse } from '../default-warehouse.js';
import type { Sources } from '../sources.js';
import { defineTable } from './table.js';

const STATUS = { running: 1, stopped: 2, failed: 3 } as const;
/** A silent server must not hold up the system tables. Its status follows once the check has given up. */
const CHECK_PATIENCE_MS = 250;

export function checkServers({ config, admission, checkWarehouse }: Sources): Promise<unknown> {
  const running = [...config().warehouses.keys()].filter((name) => admission.warehouse(name).door.state === 'running');
  return Promise.race([Promise.all(running.map(checkWarehouse)), delay(CHECK_PATIENCE_MS, undefined, { ref: false })]);
}

export const WAREHOUSES = defineTable({
  schema: 'hologres',
  name: 'hg_warehouses',
  columns: {
    warehouse_id: 'int32',
    warehouse_name: 'text',
    cpu: 'int32',
    mem: 'int32',
    cluster_min_count: 'int32',
    cluster_max_count: 'int32',
    target_status: 'int32',
    status: 'int32',
    status_detail: 'text',
    is_default: 'boolean',
    config: 'text',
    comment: 'text',
    slots_in_use: 'int32',
    held: 'int32',
  },
  async gather(sources) {
    const { config, admission, definitions, warehouseIsUp } = sources;
    await checkServers(sources);
    return [...config().warehouses.values()].map(({ name, backend, poolMode, poolSize }, index) => {
      const { door, scheduler } = admission.warehouse(name);
      const target = door.state === 'running' ? STATUS.running : STATUS.stopped;
      const hasFailed = target === STATUS.running && !warehouseIsUp(name);
      const detail = target === STATUS.running ? null : door.state;
      return {
        warehouse_id: index + 1,
        warehouse_name: name,
        cpu: orNoLimit(scheduler.limit),
        mem: null,
        cluster_min_count: 1,
        cluster_max_count: 1,
        target_status: target,
        status: hasFailed ? STATUS.failed : target,
        status_detail: hasFailed ? 'the server does not answer' : detail,
        is_default: name === defaultWarehouse(definitions.current, config()),
        config: JSON.stringify({ engine: backend.kind, pool_mode: poolMode, pool_size: poolSize }),
        comment: null,
        slots_in_use: scheduler.running,
        held: door.waiting,
      };
    });
  },
});

export const MEMORY = defineTable({
  schema: 'sluice',
  name: 'memory',
  columns: {
    warehouse_name: 'text',
    budget_bytes: 'int64',
    reserved_bytes: 'int64',
    waiting: 'int32',
    refused: 'int64',
    budget_source: 'text',
  },
  *rows({ config, admission }) {
    for (const name of config().warehouses.keys()) {
      const { budget, reserved, waiting, refused } = admission.warehouse(name).scheduler.memory;
      if (!budget) continue;
      yield {
        warehouse_name: name,
        budget_bytes: Number.isFinite(budget.bytes) ? budget.bytes : null,
        reserved_bytes: reserved,
        waiting,
        refused,
        budget_source: budget.cause,
      };
    }
  },
});

export const ELASTIC_PLANS = defineTable({
  schema: 'sluice',
  name: 'elastic_plans',
  columns: {
    warehouse_name: 'text',
    start_time: 'text',
    end_time: 'text',
    extra_slots: 'int32',
    time_zone: 'text',
    in_force: 'boolean',
  },
  rows: ({ config, definitions }) =>
    [...config().warehouses.keys()].flatMap((name) =>
      warehouseOf(definitions.current, name).elasticPlans.map((plan) => ({
        warehouse_name: name,
        start_time: plan.start,
        end_time: plan.end,
        extra_slots: plan.extraSlots,
        time_zone: plan.timeZone,
        in_force: isInForce(plan, Date.now()),
      })),
    ),
});

export const USER_WAREHOUSES = defineTable({
  schema: 'sluice',
  name: 'user_warehouses',
  columns: { usename: 'text', warehouse_name: 'text' },
  rows: ({ definitions }, viewer) =>
    definitions.current.userDefaults
      .filter(({ user }) => viewer.isAdmin || user === viewer.facts.user)
      .map(({ user, warehouse }) => ({ usename: user, warehouse_name: warehouse })),
});
