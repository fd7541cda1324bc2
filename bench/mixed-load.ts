import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Endpoint } from '../test/support/endpoint.js';
import type { Postgres } from '../test/support/postgres.js';
import { scratch } from '../test/support/scratch.js';
import { APPLICATION, pgbench } from './database.js';

const READS_PER_SECOND = 1000;
const READERS = 8;
const SCAN = 'SELECT sum(abalance) FROM pgbench_accounts';
/** The readers log in before the scans begin, or that would take up much of the run. */
const LOGIN_SECONDS = 1;
/** The scans run for this long before anything counts. */
const LEAD_SECONDS = 1;

interface Read {
  readonly latencyMs: number;
  readonly endedAt: number;
}

export interface MixedWork {
  /** From the moment that each read was due, so a read that starts late counts its wait. */
  readonly latenciesMs: readonly number[];
  readonly scans: number;
}

/** Point reads at a fixed rate, beside clients that scan the same table without a pause. */
export async function mixedLoad(
  postgres: Postgres,
  target: Endpoint,
  scanners: number,
  seconds: number,
): Promise<MixedWork> {
  const clients = await Promise.all(Array.from({ length: scanners }, () => target.connect(APPLICATION)));
  const from = Date.now() + 1000 * (LOGIN_SECONDS + LEAD_SECONDS);
  const until = from + 1000 * seconds;
  let scans = 0;
  const scanning = clients.map(async (client) => {
    await sleep(1000 * LOGIN_SECONDS);
    while (Date.now() < until) {
      await client.query(SCAN);
      if (Date.now() >= from && Date.now() < until) scans++;
    }
    await client.end();
  });
  const [reads] = await Promise.all([
    pacedReads(postgres, target, LOGIN_SECONDS + LEAD_SECONDS + seconds),
    ...scanning,
  ]);
  const latenciesMs = reads.filter(({ endedAt }) => endedAt >= from).map(({ latencyMs }) => latencyMs);
  return { latenciesMs, scans };
}

async function pacedReads(postgres: Postgres, target: Endpoint, seconds: number): Promise<Read[]> {
  const { dir, remove } = scratch();
  try {
    await pgbench(postgres, target, [
      ...['--no-vacuum', '--select-only', `--client=${READERS}`, `--rate=${READS_PER_SECOND}`, `--time=${seconds}`],
      ...['--log', `--log-prefix=${join(dir, 'reads')}`],
    ]);
    const logs = readdirSync(dir).filter((name) => name.startsWith('reads'));
    return logs.flatMap((name) => readFileSync(join(dir, name), 'utf8').trim().split('\n')).map(parseRead);
  } finally {
    await remove();
  }
}

function parseRead(line: string): Read {
  const fields = /^\d+ \d+ (\d+) \d+ (\d+) (\d+)/.exec(line);
  if (!fields) throw new Error(`pgbench logged a read that did not succeed: ${line}`);
  return { latencyMs: Number(fields[1]) / 1000, endedAt: 1000 * Number(fields[2]) + Number(fields[3]) / 1000 };
}
