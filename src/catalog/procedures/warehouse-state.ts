import { setTimeout as delay } from 'node:timers/promises';
import type { WarehouseState } from '../../admission/definitions.js';
import { orInfinity } from '../../admission/queue-properties.js';
import type { ClientActivity } from '../activity.js';
import type { Sources } from '../sources.js';
import { editWarehouse } from './edits.js';
import { type Call, type Procedure, warn } from './procedure.js';
import { readAmount } from './values.js';

const DEFAULT_WAIT_SEC = '10';
const MAX_WAIT_SEC = 86_400;
const LOOK_EVERY_MS = 20;

function setState(call: Call, name: string, state: WarehouseState): Promise<void> {
  return editWarehouse(call, name, (warehouse) => ({ ...warehouse, state }));
}

/** A script that pauses and resumes around a restart must not start a warehouse that an admin has stopped. */
async function setUnlessSuspended(call: Call, name: string, state: WarehouseState): Promise<void> {
  await editWarehouse(call, name, (warehouse) =>
    warehouse.state === 'suspended' ? warehouse : { ...warehouse, state },
  );
  if (call.sources.admission.warehouse(name).door.state !== 'suspended') return;
  warn(call, `warehouse ${name} stays suspended until hg_resume_warehouse`);
}

/** The pause may have hidden a switchover, and what it holds must not reach the old primary. */
async function resume(call: Call, name: string, set: typeof setState): Promise<void> {
  const { topology, cluster } = call.sources;
  const servers = topology.of(name);
  if (servers) await Promise.all([servers.reassess(), cluster?.bus.ask('check', { warehouse: name })]);
  await set(call, name, 'running');
}

async function suspend(call: Call, name: string): Promise<void> {
  await setState(call, name, 'suspended');
  await call.sources.maintenance.rest(name, 'the warehouse was suspended');
  await Promise.all([leaveServer(call.sources, name), leaveServerElsewhere(call, name)]);
}

/** It returns when the server is idle, so that a script can restart it next. */
async function pause(call: Call, name: string, waitSec = DEFAULT_WAIT_SEC): Promise<void> {
  const { sources, execution, client: caller } = call;
  const seconds = readAmount('wait_sec', waitSec, 0, MAX_WAIT_SEC);
  const deadline = performance.now() + 1000 * orInfinity(seconds);
  await setUnlessSuspended(call, name, 'paused');
  await sources.maintenance.rest(name, 'the warehouse was paused');
  const { door } = sources.admission.warehouse(name);
  while (door.state !== 'running') {
    // The caller's own transaction cannot end while it waits here.
    const others = await sources.cluster?.bus.ask('working', { warehouse: name });
    const working = workingOn(sources, name, caller) + sum(others?.answers ?? []);
    if (working === 0) return finishPause(call, name);
    if (performance.now() >= deadline) {
      const detail = `${working} client(s) are still at work after ${seconds} s`;
      return warn(call, `warehouse ${name} is ${door.state}, but ${detail}`);
    }
    await delay(LOOK_EVERY_MS);
    execution.signal.throwIfAborted();
  }
  warn(call, `warehouse ${name} is no longer paused`);
}

export function workingOn({ clients }: Sources, name: string, except?: ClientActivity): number {
  return [...clients()].filter((client) => client !== except && client.worksOn(name)).length;
}

/** Gives the number of clients that are pinned to it. */
export async function leaveServer(sources: Sources, name: string): Promise<number> {
  await sources.hotRows.counters.rest(name);
  await sources.closeIdleConnections(name);
  return [...sources.pools()].reduce((pinned, pool) => pinned + (pool.warehouse === name ? pool.pinned : 0), 0);
}

async function leaveServerElsewhere(call: Call, name: string): Promise<number> {
  const { answers = [], gap } = (await call.sources.cluster?.bus.ask('rest', { warehouse: name })) ?? {};
  if (gap !== undefined) warn(call, `other gateways may still use warehouse ${name}: ${gap}`);
  return sum(answers);
}

function sum(answers: readonly { readonly value: number }[]): number {
  return answers.reduce((total, { value }) => total + value, 0);
}

async function finishPause(call: Call, name: string): Promise<void> {
  const { sources, client } = call;
  const pinned = (await leaveServer(sources, name)) + (await leaveServerElsewhere(call, name));
  if (pinned > 0) warn(call, `a restart of warehouse ${name} would disconnect ${pinned} pinned client(s)`);
  if (client.worksOn(name)) warn(call, `this session still has a transaction open on warehouse ${name}`);
}

export const WAREHOUSE_STATE_PROCEDURES: readonly Procedure[] = [
  { name: 'hg_suspend_warehouse', required: ['warehouse'], exactArguments: true, run: suspend },
  {
    name: 'hg_resume_warehouse',
    required: ['warehouse'],
    exactArguments: true,
    run: (call, name): Promise<void> => resume(call, name, setState),
  },
  { name: 'sluice.pause', required: ['warehouse'], optional: ['wait_sec'], exactArguments: true, run: pause },
  {
    name: 'sluice.resume',
    required: ['warehouse'],
    exactArguments: true,
    run: (call, name): Promise<void> => resume(call, name, setUnlessSuspended),
  },
];
