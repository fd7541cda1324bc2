import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { Endpoint } from '../support/endpoint.js';
import { startGateway } from '../support/gateway.js';
import { freePort } from '../support/ports.js';
import { startPostgres, startStandby } from '../support/postgres.js';
import { eventually } from '../support/wait.js';
import { WireClient } from '../support/wire-client.js';

const WRITES = ['INSERT INTO notes VALUES (1)', 'INSERT INTO notes SELECT 1'];

/** A cluster's address: new connections go to whichever server `current` names, and old ones stay where they are. */
async function floatingAddress(current: () => Endpoint): Promise<Endpoint> {
  const port = await freePort();
  const listener = createServer((inbound) => {
    const outbound = connect(current().port, current().host);
    inbound.on('error', () => outbound.destroy()).pipe(outbound);
    outbound.on('error', () => inbound.destroy()).pipe(inbound);
  }).listen(port, current().host);
  onTestFinished(() => void listener.close());
  return new Endpoint(port, current().login);
}

test('connections to a demoted primary are dropped, so writes find the new one', async () => {
  const old = await startPostgres();
  onTestFinished(() => old.stop());
  await old.query('CREATE TABLE notes (n int)');
  const successor = await startStandby(old);
  onTestFinished(() => successor.stop());
  let current = old;
  const gateway = await startGateway({ backend: await floatingAddress(() => current) });
  onTestFinished(() => gateway.stop());
  const client = await WireClient.connect(gateway);
  await client.ok(...WRITES);

  await old.demote();
  await successor.promote();
  for (const sql of WRITES) expect(await client.error(sql)).toBe('25006');
  current = successor;
  for (const sql of WRITES) await eventually(() => client.error(sql), undefined);
  await client.end();
});
