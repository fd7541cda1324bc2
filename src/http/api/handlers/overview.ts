import { orNoLimit } from '../../../admission/queue-properties.js';
import { defaultWarehouse } from '../../../catalog/default-warehouse.js';
import type { Sources } from '../../../catalog/sources.js';
import { readQueues } from '../../monitor/readings.js';
import { pointOf } from '../../monitor/tier.js';
import { heaviestWorkloads } from '../../monitor/workloads.js';
import type { Point, Series, Warehouse } from '../contract/index.js';
import type { OVERVIEW_ROUTES } from '../contract/overview.js';
import type { Handlers } from '../handler.js';
import { loadOf } from './queues.js';

function warehousesOf({ config, admission, definitions, warehouseIsUp, clients, pools }: Sources): Warehouse[] {
  const usual = defaultWarehouse(definitions.current, config());
  const warehouses = new Map<string, Warehouse>();
  for (const { name, backend } of config().warehouses.values()) {
    const { door, scheduler } = admission.warehouse(name);
    warehouses.set(name, {
      name,
      engine: backend.kind,
      is_default: name === usual,
      state: door.state === 'running' && !warehouseIsUp(name) ? 'down' : door.state,
      slots: orNoLimit(scheduler.limit),
      slots_in_use: scheduler.running,
      held: door.waiting,
      clients: 0,
      server_connections: 0,
      waiting_for_connection: 0,
    });
  }
  for (const { facts } of clients()) {
    const warehouse = warehouses.get(facts.warehouse);
    if (warehouse) warehouse.clients++;
  }
  for (const pool of pools()) {
    const warehouse = warehouses.get(pool.warehouse);
    if (!warehouse) continue;
    warehouse.server_connections += pool.connections;
    warehouse.waiting_for_connection += pool.waiting;
  }
  return [...warehouses.values()];
}

export const OVERVIEW_HANDLERS: Handlers<keyof typeof OVERVIEW_ROUTES> = {
  'GET /api/overview': async ({ sources, monitor, caller, query: { warehouse } }) => {
    await monitor.checkServers();
    return {
      now: new Date().toISOString(),
      alerts: monitor.alerts(caller.isAdmin),
      warehouses: warehousesOf(sources),
      queues: readQueues(sources).filter(caller.within(warehouse)).map(loadOf),
      workloads: heaviestWorkloads(sources, monitor.recentWork, caller, warehouse),
    };
  },
  'GET /api/series': ({ monitor, caller, query: { range, after = 0, warehouse } }) => {
    const wanted = warehouse === undefined ? null : caller.warehouse(warehouse);
    const tier = monitor.history.tiers[range];
    const steps = tier.steps(Date.now()).filter(({ at }) => at > after);
    const series = new Map<string, Series>();
    const total: Point[] = [];
    for (const { at, rows } of steps) {
      for (const row of rows) {
        const [name, queue] = row;
        if (queue === true) {
          if (name === wanted) total.push(pointOf(at, row));
        } else if (name !== null && name === (wanted ?? name)) {
          const key = JSON.stringify([name, queue]);
          const one = series.get(key) ?? { warehouse: name, queue, points: [] };
          one.points.push(pointOf(at, row));
          series.set(key, one);
        }
      }
    }
    return {
      step_ms: tier.stepMs,
      range_ms: tier.rangeMs,
      steps: steps.map(({ at }) => at),
      series: [...series.values()],
      total,
    };
  },
  'GET /api/alerts': async ({ monitor, caller }) => {
    await monitor.checkServers();
    return { alerts: monitor.alerts(caller.isAdmin) };
  },
};
