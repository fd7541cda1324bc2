import { PRIORITIES } from '../../admission/serverless.js';
import type { PoolActivity } from '../../catalog/activity.js';
import { counter, type Family, gauge, perWarehouse, perWarehouseBy, single, type Value } from './families.js';

const STATES = ['running', 'paused', 'suspended'] as const;
const CLIENT_STATES = ['active', 'idle', 'idle_in_transaction'] as const;

/** Pools are by user and database, which clients choose, so they are summed. */
function ofPools(value: (pool: PoolActivity) => number): Family['values'] {
  return perWarehouse((warehouse, { pools }) =>
    [...pools()].reduce((sum, pool) => sum + (pool.warehouse === warehouse ? value(pool) : 0), 0),
  );
}

function ofMemory(field: 'limit' | 'reserved' | 'waiting' | 'refused'): Family['values'] {
  return perWarehouse((name, { admission }) => {
    const { memory } = admission.warehouse(name).scheduler;
    return memory.budget ? memory[field] : Number.NaN;
  });
}

function ofServerless(field: 'running' | 'waiting'): Family['values'] {
  return single(({ sources }) =>
    PRIORITIES.reduce((sum, each) => sum + sources.admission.serverless.activity(each)[field], 0),
  );
}

export const WAREHOUSE_METRICS: readonly Family[] = [
  gauge(
    'warehouse_up',
    'Whether the server answered when it was last asked.',
    perWarehouse((name, sources) => Number(sources.warehouseIsUp(name))),
  ),
  gauge(
    'warehouse_state',
    '1 for the state that an admin has put the warehouse in.',
    perWarehouseBy('state', STATES, (name, state, { admission }) =>
      Number(admission.warehouse(name).door.state === state),
    ),
  ),
  gauge(
    'warehouse_slots',
    'Slots over all its queues. Absent for no limit.',
    perWarehouse((name, { admission }) => admission.warehouse(name).scheduler.limit),
  ),
  gauge(
    'warehouse_slots_in_use',
    'Slots that are taken.',
    perWarehouse((name, { admission }) => admission.warehouse(name).scheduler.running),
  ),
  gauge(
    'warehouse_held',
    'Statements that a pause holds.',
    perWarehouse((name, { admission }) => admission.warehouse(name).door.waiting),
  ),
  gauge('memory_budget_bytes', 'Memory that statements may reserve. Absent for no limit.', ofMemory('limit')),
  gauge('memory_reserved_bytes', 'Memory that statements have reserved.', ofMemory('reserved')),
  gauge('memory_waiting', 'Waiting statements that need a reservation.', ofMemory('waiting')),
  counter('memory_refused_total', 'Statements whose reservation could never fit.', ofMemory('refused')),
  gauge('clients', 'Connected clients.', ({ sources }) => {
    const counts = new Map(
      [...sources.config().warehouses.keys()].map((name) => [name, { active: 0, idle: 0, idle_in_transaction: 0 }]),
    );
    for (const { facts, state } of sources.clients()) {
      const count = counts.get(facts.warehouse);
      if (count) count[state === 'active' || state === 'idle' ? state : 'idle_in_transaction']++;
    }
    return [...counts].flatMap(([warehouse, count]) =>
      CLIENT_STATES.map((state): Value => [{ warehouse, state }, count[state]]),
    );
  }),
  gauge(
    'max_clients',
    'The limit on clients.',
    single(({ sources }) => sources.config().maxClients),
  ),
  gauge(
    'pool_connections',
    'Open server connections.',
    ofPools(({ connections }) => connections),
  ),
  gauge(
    'pool_idle_connections',
    'Server connections that are unused.',
    ofPools(({ idle }) => idle),
  ),
  gauge(
    'pool_pinned_connections',
    'Server connections that one client keeps.',
    ofPools(({ pinned }) => pinned),
  ),
  gauge(
    'pool_waiting',
    'Clients that wait for a server connection.',
    ofPools(({ waiting }) => waiting),
  ),
  gauge(
    'serverless_slots',
    'Slots for big queries.',
    single(({ sources }) => sources.config().serverless.slots),
  ),
  gauge('serverless_running', 'Statements that hold a serverless slot.', ofServerless('running')),
  gauge('serverless_waiting', 'Statements that wait for a serverless slot.', ofServerless('waiting')),
];
