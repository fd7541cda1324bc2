import type { Row } from '../../engines/engine.js';
import { GatewayError } from '../../errors.js';
import { columnsOf } from '../tables/table.js';
import type { Procedure } from './procedure.js';

export const RUN_MAINTENANCE: Procedure = {
  name: 'sluice.run_maintenance',
  required: [],
  columns: columnsOf({ datname: 'text', table_name: 'text', operation: 'text', status: 'text', message: 'text' }),
  async run({ sources, warehouse, execution: { signal } }): Promise<Row[]> {
    const { state } = sources.admission.warehouse(warehouse).door;
    if (state !== 'running') throw new GatewayError('suspended', `warehouse ${warehouse} is ${state}`);
    const runs = await sources.maintenance.runNow(warehouse, signal);
    signal.throwIfAborted();
    return runs.map(({ chore, status, message }) =>
      [chore.database, chore.table, chore.operation, status, message].map((value) => value ?? null),
    );
  },
};
