import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Endpoint } from '../../test/support/endpoint.js';
import type { MysqlEndpoint } from '../../test/support/mysql-endpoint.js';
import { scratch } from '../../test/support/scratch.js';
import { APPLICATION, pgbench, startEmptyDatabase, startMysqlDatabase, sysbench } from '../database.js';
import { percentile } from '../figures.js';
import { readPgbench, readSysbench } from '../loads.js';
import { type Side, startPgBouncer } from '../sides.js';

export const SPREAD_ROWS = 100_000;
const MAX_CONNECTIONS = 400;

export interface Increments {
  readonly clients: number;
  readonly rows: number;
  readonly seconds: number;
}

export interface Tally {
  readonly rate: number;
  /** How many were acknowledged. */
  readonly statements: number;
  readonly p99Ms: number;
}

/** A server with the table `t_counter`, and the program that drives it. */
export interface Rig {
  readonly name: 'PostgreSQL' | 'MariaDB';
  readonly server: Endpoint | MysqlEndpoint;
  /** The ratio to a direct connection that merging must reach at 64 clients. */
  readonly target: number;
  startPgBouncer?(): Promise<Side>;
  drive(front: Endpoint | MysqlEndpoint, load: Increments): Promise<Tally>;
  /** Removes old row versions, so that the next run does not pay for them. */
  tidy(): Promise<unknown>;
  stop(): Promise<unknown>;
}

export async function postgresRig(): Promise<Rig> {
  const server = await startEmptyDatabase(MAX_CONNECTIONS);
  const { dir, remove } = scratch();
  const script = join(dir, 'counter.sql');
  await server.query(
    `CREATE TABLE t_counter (id int PRIMARY KEY, cnt bigint NOT NULL DEFAULT 0, updated_at timestamptz);
     INSERT INTO t_counter (id) SELECT generate_series(1, ${SPREAD_ROWS}); ANALYZE t_counter`,
    undefined,
    APPLICATION,
  );
  writeFileSync(
    script,
    '\\set id random(1, :rows)\nUPDATE t_counter SET cnt = cnt + 1, updated_at = now() WHERE id = :id\n',
  );
  return {
    name: 'PostgreSQL',
    server,
    target: 15,
    startPgBouncer: (): Promise<Side> => startPgBouncer(server),
    async drive(front, { clients, rows, seconds }): Promise<Tally> {
      // pgbench's clock also runs while its clients log in, though its rate leaves that out.
      const size = [`--client=${clients}`, `--jobs=${Math.min(clients, 2)}`, `--time=${seconds + (clients >> 6)}`];
      const flags = ['--no-vacuum', `--file=${script}`, `--define=rows=${rows}`, '--log', `--log-prefix=${dir}/log`];
      const { rate, statements } = readPgbench(await pgbench(server, front as Endpoint, [...size, ...flags]));
      return { rate, statements, p99Ms: percentile(takeLatencies(dir), 0.99) };
    },
    tidy: (): Promise<unknown> => server.query('VACUUM t_counter', undefined, APPLICATION),
    stop: (): Promise<unknown> => Promise.all([server.stop(), remove()]),
  };
}

function takeLatencies(dir: string): number[] {
  return readdirSync(dir)
    .filter((name) => name.startsWith('log.'))
    .flatMap((name) => {
      const lines = readFileSync(join(dir, name), 'utf8').split('\n').filter(Boolean);
      rmSync(join(dir, name));
      return lines.map((line) => Number(line.split(' ')[2]) / 1000);
    });
}

export async function mariaDbRig(): Promise<Rig> {
  const server = await startMysqlDatabase(MAX_CONNECTIONS);
  const script = new URL('counter.lua', import.meta.url).pathname;
  await server.query(
    `CREATE TABLE t_counter (id int PRIMARY KEY, cnt bigint NOT NULL DEFAULT 0, updated_at datetime(3));
     INSERT INTO t_counter (id) SELECT seq FROM seq_1_to_${SPREAD_ROWS}`,
    undefined,
    APPLICATION,
  );
  return {
    name: 'MariaDB',
    server,
    target: 10,
    async drive({ port }, { clients, rows, seconds }): Promise<Tally> {
      const flags = [`--rows=${rows}`, `--threads=${clients}`, `--time=${seconds}`, '--percentile=99'];
      const report = await sysbench(port, script, [...flags, 'run']);
      return { ...readSysbench(report), p99Ms: Number(/99th percentile: +([\d.]+)/.exec(report)?.[1]) };
    },
    tidy: async (): Promise<void> => {},
    stop: (): Promise<unknown> => server.stop(),
  };
}
