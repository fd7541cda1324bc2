import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ADMIN, Clients } from '../demo/clients.js';
import { DemoGateway, type Ports } from '../demo/gateway.js';
import { play } from '../demo/play.js';
import { QUEUES, SAMPLE_DATA } from '../demo/sample.js';

/** Runs a throwaway gateway under a scripted load, until a signal ends it. */
export async function demo(ports: Ports): Promise<void> {
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stop.abort());
  // As under `sluice demo | head`: nobody is watching any more.
  process.stdout.on('error', () => stop.abort());

  const dir = await mkdtemp(join(tmpdir(), 'sluice-demo-'));
  const gateway = new DemoGateway(dir, ports);
  try {
    await Promise.race([present(gateway, stop.signal), gateway.failure]);
  } catch (error) {
    if (!stop.signal.aborted) throw error;
  } finally {
    stop.abort();
    await gateway.stop();
    await rm(dir, { recursive: true, force: true });
  }
  say('The demo has stopped, and its data is deleted.');
}

async function present(gateway: DemoGateway, signal: AbortSignal): Promise<void> {
  const { port, consoleUrl } = await gateway.ready;
  const clients = new Clients(port, gateway.password, signal);
  await clients.setUp([...SAMPLE_DATA, ...QUEUES]);
  say(`The Sluice demo is running. Ctrl-C stops it and deletes its data.

  Console   ${consoleUrl}
  User      ${ADMIN} (an admin), or analyst (sees only its own statements)
  Password  ${gateway.password}

  psql postgres://${ADMIN}:${gateway.password}@127.0.0.1:${port}/sluice
`);
  await play(clients, say);
}

function say(text: string): void {
  process.stdout.write(`${text}\n`);
}
