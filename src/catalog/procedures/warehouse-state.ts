import { setTimeout as delay } from 'node:timers/promises';
import type { WarehouseState } from '../../admission/definitions.js';
import { orInfinity } from '../../admission/queue-properties.js';
import { editWarehouse } from './edits.js';
import { type Call, type Procedure, warn } from './procedure.js';
import { readAmount } from './values.js';

const DEFAULT_WAIT_SEC = '10';
const MAX_WAIT_SEC = 86_400;
const LOOK_EVERY_MS = 20;

function setState(state: WarehouseState): (call: Call, name: string) => Promise<void> {
  return (call, name): Promise<void> => editWarehouse(call, name, (warehouse) => ({ ...warehouse, state }));
}

/** It returns when the server is idle, so that a script can restart it next. */
async function pause(call: Call, name: string, waitSec = DEFAULT_WAIT_SEC): Promise<void> {
  const { sources, execution } = call;
  const seconds = readAmount('wait_sec', waitSec, 0, MAX_WAIT_SEC);
  const deadline = performance.now() + 1000 * orInfinity(seconds);
  await setState('paused')(call, name);
  const { door } = sources.admission.warehouse(name);
  while (door.state === 'paused') {
    const working = [...sources.clients()].filter((client) => client.worksOn(name)).length;
    if (working === 0) return sources.closeIdleConnections(name);
    if (performance.now() >= deadline) {
      return warn(call, `warehouse ${name} is paused, but ${working} client(s) are still at work after ${seconds} s`);
    }
    await delay(LOOK_EVERY_MS);
    execution.signal.throwIfAborted();
  }
  warn(call, `warehouse ${name} is no longer paused`);
}

export const WAREHOUSE_STATE_PROCEDURES: readonly Procedure[] = [
  { name: 'hg_suspend_warehouse', required: ['warehouse'], exactArguments: true, run: setState('suspended') },
  { name: 'hg_resume_warehouse', required: ['warehouse'], exactArguments: true, run: setState('running') },
  { name: 'sluice.pause', required: ['warehouse'], optional: ['wait_sec'], exactArguments: true, run: pause },
  { name: 'sluice.resume', required: ['warehouse'], exactArguments: true, run: setState('running') },
];
