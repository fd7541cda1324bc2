import type pg from 'pg';
import { EMBEDDED_LOGIN } from '../test/support/gateway.js';
import { scratch } from '../test/support/scratch.js';
import { alternate, type Plan, profileDirOf } from './compare.js';
import { startGateway } from './gateway.js';
import type { Work } from './loads.js';
import type { Result } from './report.js';

const FILES = 2000;
const ROWS_PER_FILE = 1000;
const ROWS = FILES * ROWS_PER_FILE;
/** Shares no factor with ROWS, so its multiples spread the keys over all files, each key once. */
const STRIDE = 1_236_067;

/** By `id`, DuckDB's own statistics spare it all but the footer of each other file. By `key` they do not. */
const LOOKUPS = [
  { name: 'file-index', column: 'key', kind: 'bloom' },
  { name: 'file-index, sorted files', column: 'id', kind: 'minmax' },
] as const;

/** One client looks up random rows in a view of many Parquet files, with its indexes on and off. */
export async function fileIndex(plan: Plan): Promise<Result[]> {
  const { dir, remove } = scratch();
  const properties = [
    `embedded.password=${EMBEDDED_LOGIN.password}`,
    `embedded.allowed-directories=${dir}`,
    'hetu.heuristicindex.filter.enabled=true',
  ];
  const flags = properties.flatMap((property) => ['--set', property]);
  const gateway = await startGateway({ flags, login: EMBEDDED_LOGIN }, profileDirOf(LOOKUPS[0], plan));
  const sideOf = async (isOn: boolean): Promise<{ client: pg.Client; pid?: number; stop(): Promise<void> }> => {
    const client = await gateway.endpoint.connect();
    await client.query(`SET SESSION heuristicindex_filter_enabled = ${isOn}`);
    return { client, pid: gateway.pid, stop: (): Promise<void> => client.end() };
  };
  try {
    const writer = await sideOf(false);
    await writeFiles(writer.client, dir).finally(writer.stop);
    const results: Result[] = [];
    for (const { name, column, kind } of LOOKUPS) {
      const start = performance.now();
      await gateway.endpoint.query(`CREATE INDEX by_${column} USING ${kind} ON events (${column})`);
      const seconds = ((performance.now() - start) / 1000).toFixed(1);
      const [status] = await gateway.endpoint.query(`SHOW INDEX by_${column}`);
      console.error(`${name}: the ${kind} index took ${seconds} s to build, and has ${status?.size_bytes} bytes`);
      const scenario = { name, peer: 'indexes off', target: 20, load: { unit: 'lookups/s' } };
      const sides = [await sideOf(true), await sideOf(false)] as const;
      const rounds = await alternate(scenario, plan, sides, ({ client }, time) => lookUp(client, column, time));
      results.push({ scenario, rounds });
    }
    return results;
  } finally {
    await gateway.stop();
    await remove();
  }
}

async function writeFiles(client: pg.Client, dir: string): Promise<void> {
  for (let file = 0; file < FILES; file++) {
    const rows = `SELECT id, id * ${STRIDE} % ${ROWS} AS key, 'event ' || id AS note
      FROM range(${file * ROWS_PER_FILE}, ${(file + 1) * ROWS_PER_FILE}) AS ids (id)`;
    await client.query(`COPY (${rows}) TO '${dir}/${file}.parquet' (FORMAT parquet)`);
  }
  await client.query(`CREATE VIEW events AS SELECT * FROM read_parquet('${dir}/*.parquet')`);
}

async function lookUp(client: pg.Client, column: 'id' | 'key', seconds: number): Promise<Work> {
  const start = performance.now();
  let statements = 0;
  do {
    const id = Math.floor(Math.random() * ROWS);
    const value = column === 'id' ? id : (id * STRIDE) % ROWS;
    const { rows } = await client.query(`SELECT note FROM events WHERE ${column} = ${value}`);
    if (rows.length !== 1 || rows[0].note !== `event ${id}`) throw new Error(`Row ${id} was ${JSON.stringify(rows)}`);
    statements++;
  } while (performance.now() - start < seconds * 1000);
  return { rate: (1000 * statements) / (performance.now() - start), statements };
}
