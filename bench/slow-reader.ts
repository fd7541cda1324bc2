import { setTimeout as sleep } from 'node:timers/promises';
import { EMBEDDED_LOGIN } from '../test/support/gateway.js';
import { scratch } from '../test/support/scratch.js';
import { markdownTable, whole } from './figures.js';
import { startGateway } from './gateway.js';
import { discardAnswer } from './loads.js';
import { peakMegabytes, residentMegabytes } from './memory.js';

const MB = 2 ** 20;
const ROWS = 2_100_000;
const SQL = `SELECT i, repeat('x', 1000) || i FROM range(${ROWS}) AS numbers (i)`;
const BYTES_PER_MS = (100 * MB) / 1000;
/** The reader takes nothing at first, so that it is behind however fast the gateway is. */
const STALL_MS = 3000;
const TARGET_MB = 100;

/** What a 2 GB result from DuckDB adds to the gateway's memory while its client is slow, as a Markdown table. */
export async function slowReader(flags: readonly string[]): Promise<string> {
  const rows: string[][] = [];
  const { dir, remove } = scratch();
  for (const spills of [false, true]) {
    const spill = ['--set', `experimental.spill-enabled=${spills}`, '--set', `experimental.spiller-spill-path=${dir}`];
    rows.push([`slow reader, spill ${spills ? 'on' : 'off'}`, ...(await measure([...flags, ...spill]))]);
  }
  await remove();
  return markdownTable(['Scenario', 'Result', 'Memory before', 'Added at the peak', 'Target'], rows);
}

async function measure(flags: readonly string[]): Promise<string[]> {
  const gateway = await startGateway({ flags, login: EMBEDDED_LOGIN }, undefined);
  try {
    const client = await gateway.endpoint.connect();
    await client.query('SELECT 1');
    const socket = client.connection.stream.removeAllListeners('data');
    const before = residentMegabytes(gateway.pid as number);
    const start = performance.now() + STALL_MS;
    let bytes = 0;
    socket.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      const aheadMs = start + bytes / BYTES_PER_MS - performance.now();
      if (aheadMs > 5) void sleep(aheadMs, socket.pause()).then(() => socket.resume());
    });
    const peak = await peakMegabytes(gateway.pid as number, async () => {
      client.connection.query(SQL, false);
      const { tail } = await discardAnswer(socket);
      if (!tail.includes(`SELECT ${ROWS}\0`)) throw new Error(`The result ended with ${JSON.stringify(tail)}`);
    });
    await client.end();
    const sizes = [bytes / MB, before, peak - before].map((megabytes) => `${whole(megabytes)} MB`);
    return [...sizes, `under ${TARGET_MB} MB, ${peak - before < TARGET_MB ? 'met' : 'missed'}`];
  } finally {
    await gateway.stop();
  }
}
