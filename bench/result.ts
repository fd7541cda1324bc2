import type { Endpoint, Login } from '../test/support/endpoint.js';
import { alternate, type Plan, profileDirOf } from './compare.js';
import { markdownTable, whole } from './figures.js';
import { startGateway } from './gateway.js';
import { discardAnswer, type Work } from './loads.js';
import { peakMegabytes } from './memory.js';
import { throughputTable } from './report.js';

export const ROWS = 1_000_000;
/** Memory is flat if a result this many times as long needs no more. */
const LONGER = 5;

/** One engine's large result, read through the gateway and without it. */
export interface ResultRace {
  readonly name: string;
  readonly peer: string;
  readonly target: number;
  /** The gateway's flags, and the login that it then takes. */
  readonly flags: readonly string[];
  readonly login: Login;
  /** Runs once through the gateway. */
  readonly setUp?: string;
  /** A query that gives so many rows. */
  sql(rows: number): string;
  /** Reads `sql(ROWS)` without the gateway, and returns the number of rows. */
  readDirectly(): Promise<number>;
}

/** The throughput and the gateway's memory, as two Markdown tables. */
export async function resultRace(race: ResultRace, plan: Plan): Promise<string> {
  const { name, peer, target } = race;
  const scenario = { name, peer, target, load: { unit: 'rows/s' } };
  const gateway = await startGateway(race, profileDirOf(race, plan));
  if (race.setUp) await gateway.endpoint.query(race.setUp);
  const read = (rows: number): Promise<number> => readThrough(gateway.endpoint, race.sql(rows), rows);
  const peaks: string[] = [];
  for (const rows of [ROWS, LONGER * ROWS]) peaks.push(await peakMemory(gateway.pid as number, () => read(rows)));
  const sides = [
    { ...gateway, read: (): Promise<number> => read(ROWS) },
    { read: (): Promise<number> => race.readDirectly(), stop: async (): Promise<void> => {} },
  ] as const;
  const rounds = await alternate(scenario, plan, sides, (side, seconds) => repeat(side.read, seconds));
  const head = ['Scenario', ...[ROWS, LONGER * ROWS].map((rows) => `Peak memory for ${whole(rows)} rows`)];
  return [throughputTable([{ scenario, rounds }], plan), markdownTable(head, [[name, ...peaks]])].join('\n\n');
}

/** A driver that decodes rows would be the slowest part, so it only logs in, and we take its socket. */
async function readThrough(endpoint: Endpoint, sql: string, rows: number): Promise<number> {
  const client = await endpoint.connect();
  const socket = client.connection.stream.removeAllListeners('data');
  client.connection.query(sql, false);
  const { tail } = await discardAnswer(socket);
  await client.end();
  if (!tail.includes(`SELECT ${rows}\0`)) throw new Error(`The result ended with ${JSON.stringify(tail)}`);
  return rows;
}

async function repeat(read: () => Promise<number>, seconds: number): Promise<Work> {
  const start = performance.now();
  let statements = 0;
  do {
    const rows = await read();
    if (rows !== ROWS) throw new Error(`The result had ${rows} rows`);
    statements++;
  } while (performance.now() - start < seconds * 1000);
  return { rate: (1000 * statements * ROWS) / (performance.now() - start), statements };
}

async function peakMemory(pid: number, work: () => Promise<unknown>): Promise<string> {
  return process.platform === 'linux' ? `${whole(await peakMegabytes(pid, work))} MB` : '-';
}
