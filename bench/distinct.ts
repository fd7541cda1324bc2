import type { Postgres } from '../test/support/postgres.js';
import { scratchFile } from '../test/support/scratch.js';
import { pgbench } from './database.js';
import { markdownTable, whole } from './figures.js';
import { readPgbench } from './loads.js';
import { peakMegabytes } from './memory.js';
import { startSluice } from './sides.js';

const DISTINCT = 1_000_000;
const STAGES = 5;
const CLIENTS = 16;

/** pgbench puts a variable's digits anywhere in a text, so each alias makes a new statement for the parser. */
const WORK = {
  statements: 'SELECT 1 AS c:n;',
  rows: 'UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = -:n;',
};

/** The gateway's peak memory while statements or rows never repeat, as a Markdown table. */
export async function distinctWork(postgres: Postgres): Promise<string> {
  const rows: string[][] = [];
  for (const [name, sql] of Object.entries(WORK)) rows.push([name, ...(await measure(postgres, sql))]);
  const stages = Array.from({ length: STAGES }, (_, index) => whole(((index + 1) * DISTINCT) / STAGES));
  return markdownTable(['Peak memory, up to this many distinct', ...stages], rows);
}

async function measure(postgres: Postgres, sql: string): Promise<string[]> {
  const { endpoint, pid, stop } = await startSluice(postgres);
  const file = scratchFile('work.sql', `\\set n random(1, 2000000000)\n${sql}`);
  const flags = [
    '--no-vacuum',
    `--file=${file}`,
    `--client=${CLIENTS}`,
    `--transactions=${DISTINCT / STAGES / CLIENTS}`,
  ];
  const peaks: string[] = [];
  while (peaks.length < STAGES) {
    const peak = await peakMegabytes(pid as number, async () => readPgbench(await pgbench(postgres, endpoint, flags)));
    peaks.push(`${whole(peak)} MB`);
    console.error(`distinct: ${sql} ${peaks.at(-1)}`);
  }
  await stop();
  return peaks;
}
