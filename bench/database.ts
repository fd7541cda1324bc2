import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Endpoint, Login } from '../test/support/endpoint.js';
import { type Postgres, startPostgres } from '../test/support/postgres.js';
import { findOrInstall, POSTGRES } from '../test/support/programs.js';

export const SCALE = 10;
/** An ordinary account, as an application would have. */
export const APPLICATION: Login = { user: 'bench', password: 'bench-secret', database: 'bench' };

export async function startDatabase(): Promise<Postgres> {
  findOrInstall(POSTGRES);
  const postgres = await startPostgres({ durable: true, settings: { max_connections: 200 } });
  await postgres.query(`CREATE ROLE ${APPLICATION.user} LOGIN PASSWORD '${APPLICATION.password}'`);
  await postgres.query(`CREATE DATABASE ${APPLICATION.database} OWNER ${APPLICATION.user}`);
  await pgbench(postgres, postgres, ['--initialize', '--quiet', `--scale=${SCALE}`]);
  await settle(postgres);
  return postgres;
}

/** Cleans up after writes, so that the next run does not pay for them. */
export async function settle(postgres: Postgres): Promise<void> {
  for (const sql of ['TRUNCATE pgbench_history', 'VACUUM', 'CHECKPOINT']) {
    await postgres.query(sql, [], { database: APPLICATION.database });
  }
}

/** Runs the server's own pgbench against `target`, and gives its report. */
export async function pgbench(postgres: Postgres, target: Endpoint, args: readonly string[]): Promise<string> {
  const url = `${target.url(APPLICATION)}?sslmode=disable`;
  const { stdout } = await promisify(execFile)(postgres.bin('pgbench'), [...args, url], {
    env: { ...process.env, LC_ALL: 'C' },
  });
  return stdout;
}
