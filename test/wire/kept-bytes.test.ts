import type pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { startGateway } from '../support/gateway.js';
import { startMysql } from '../support/mysql-server.js';
import { startPostgres } from '../support/postgres.js';
import { PATIENCE_MS } from '../support/wait.js';

const CLIENTS = 100;
const STATEMENTS = 3;
/** Half of what one pinned slab for each client would come to. */
const ALLOWED_BYTES = CLIENTS * 4096;

const REPORTER = `process.on('SIGUSR2', () => { gc(); gc(); console.log('buffers', process.memoryUsage().arrayBuffers); })`;
const nodeFlags = ['--expose-gc', '--import', `data:text/javascript,${encodeURIComponent(REPORTER)}`];

test.for([
  ['PostgreSQL', startPostgres],
  ['MySQL', startMysql],
] as const)("%s: prepared statements and idle clients keep none of others' traffic alive", async ([name, start]) => {
  const backend = await start();
  onTestFinished(() => backend.stop());
  const gateway = await startGateway({ backend, nodeFlags });
  onTestFinished(() => gateway.stop());
  const endpoint = name === 'MySQL' ? gateway.mysql : gateway;

  async function bufferBytes(): Promise<number> {
    const from = gateway.output.length;
    process.kill(gateway.pid as number, 'SIGUSR2');
    const report = () => /buffers (\d+)\n/.exec(gateway.output.slice(from))?.[1];
    await expect.poll(report, { timeout: PATIENCE_MS }).toBeDefined();
    return Number(report());
  }

  const other = await endpoint.connect();
  onTestFinished(() => other.end());
  async function fillSlab(): Promise<void> {
    for (let times = 0; times < 3; times++) await (other as pg.Client).query("SELECT repeat('x', 3000)");
  }

  async function addClient(): Promise<void> {
    const client = await endpoint.connect();
    onTestFinished(() => client.end());
    for (let index = 0; index < STATEMENTS; index++) {
      if ('execute' in client) await client.execute(`SELECT ${index} + ?`, [1]);
      else await client.query({ name: `sum_${index}`, text: `SELECT ${index} + $1`, values: [1] });
      await fillSlab();
    }
    await (client as pg.Client).query('SELECT 1');
    await fillSlab();
  }

  await addClient();
  const before = await bufferBytes();
  for (let count = 0; count < CLIENTS; count++) await addClient();
  await expect.poll(bufferBytes, { timeout: PATIENCE_MS, interval: 300 }).toBeLessThan(before + ALLOWED_BYTES);
});
