import { expect } from 'vitest';
import type { Gateway } from '../support/gateway.js';
import { ALICE, type Stage } from '../support/stage.js';
import { PATIENCE_MS } from '../support/wait.js';
import { WireClient } from '../support/wire-client.js';

export const ENABLED = 'hetu.executionplan.cache.enabled';

/** The sum of the series that start with this text. */
export async function metric({ host, httpPort }: Gateway, name: string, label = ''): Promise<number> {
  const lines = (await (await fetch(`http://${host}:${httpPort}/metrics`)).text()).split('\n');
  return lines
    .filter((line) => line.startsWith(`sluice_${name}{`) && line.includes(label))
    .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

export const cachedRuns = (gateway: Gateway): Promise<number> => metric(gateway, 'shortcuts_total', 'plan_cache');
export const relayed = (gateway: Gateway, why: string): Promise<number> =>
  metric(gateway, 'plan_cache_relayed_total', why);

/** Repeats a statement, outside any transcript, until it has run as a prepared one. What it writes is rolled back. */
export async function warm(
  gateway: Gateway,
  { endpoint, database }: Stage,
  send: (client: WireClient, round: number) => Promise<unknown>,
): Promise<void> {
  if (endpoint !== gateway) return;
  const client = await WireClient.connect(gateway, { ...ALICE, database });
  const deadline = Date.now() + PATIENCE_MS;
  const before = await cachedRuns(gateway);
  for (let round = 0; round < 6 || (await cachedRuns(gateway)) === before; round++) {
    expect(Date.now(), 'the statement was never prepared').toBeLessThan(deadline);
    await client.ok('BEGIN');
    await send(client, round);
    await client.ok('ROLLBACK');
  }
  await client.end();
}
