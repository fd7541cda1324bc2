import { queuesOf } from '../admission/definitions.js';
import type { MaintenanceHost } from '../maintenance/maintenance.js';
import type { Sources } from './sources.js';

type Needed = Pick<Sources, 'config' | 'log' | 'findChores' | 'pools' | 'admission' | 'definitions'>;

export function maintenanceHost({ config, log, findChores, pools, admission, definitions }: Needed): MaintenanceHost {
  return {
    config,
    log,
    findChores,
    isOpen: (warehouse): boolean => admission.warehouse(warehouse).door.state === 'running',
    longestWaitMs(warehouse): number | undefined {
      const lines = [
        ...queuesOf(definitions.current, warehouse).map(({ name }) =>
          admission.queue(warehouse, name)?.queue.activity(),
        ),
        ...[...pools()].filter((pool) => pool.warehouse === warehouse),
      ];
      const waits = lines.flatMap((line) => (line?.waiting ? [line.longestWaitMs] : []));
      return waits.length > 0 ? Math.max(...waits) : undefined;
    },
  };
}
