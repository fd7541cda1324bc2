import { type Metric, Registry } from 'prom-client';
import type { Sources } from '../../catalog/sources.js';
import type { Monitor } from '../monitor/monitor.js';
import { readOutsideQueues, readQueues } from '../monitor/readings.js';
import type { Family } from './families.js';
import { GATEWAY_METRICS } from './gateway-metrics.js';
import { HOT_ROW_METRICS } from './hot-row-metrics.js';
import { INDEX_METRICS } from './index-metrics.js';
import { MAINTENANCE_METRICS } from './maintenance-metrics.js';
import { PLAN_CACHE_METRICS } from './plan-cache-metrics.js';
import { QUEUE_METRICS } from './queue-metrics.js';
import { REUSE_METRICS } from './reuse-metrics.js';
import { SERVER_METRICS } from './server-metrics.js';
import { SPILL_METRICS } from './spill-metrics.js';
import { WAREHOUSE_METRICS } from './warehouse-metrics.js';

export const FAMILIES: readonly Family[] = [
  ...QUEUE_METRICS,
  ...WAREHOUSE_METRICS,
  ...SERVER_METRICS,
  ...HOT_ROW_METRICS,
  ...REUSE_METRICS,
  ...MAINTENANCE_METRICS,
  ...PLAN_CACHE_METRICS,
  ...SPILL_METRICS,
  ...INDEX_METRICS,
  ...GATEWAY_METRICS,
];

/** The metrics as they are now. They are read from counts that the gateway keeps anyway, and the library writes them. */
export function collect(sources: Sources, monitor: Monitor): Registry {
  const queues = readQueues(sources);
  const scrape = { sources, monitor, queues, lanes: [...queues, ...readOutsideQueues(sources)] };
  const registry = new Registry();
  for (const family of FAMILIES) {
    const name = `sluice_${family.name}`;
    const values = Array.from(family.values(scrape), ([labels, value, suffix = '']) => ({
      metricName: name + suffix,
      labels,
      value,
    }));
    // The library's own classes must see each observation, so these stand in for them.
    const metric = { name, get: (): object => ({ name, help: family.help, type: family.type, values }) };
    registry.registerMetric(metric as unknown as Metric);
  }
  return registry;
}
