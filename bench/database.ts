import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Endpoint, Login } from '../test/support/endpoint.js';
import { type Mysql, startMysql } from '../test/support/mysql-server.js';
import { MYSQL_SERVER } from '../test/support/mysql-template.js';
import { type Postgres, startPostgres } from '../test/support/postgres.js';
import { findOrInstall, POSTGRES, SYSBENCH } from '../test/support/programs.js';

export const SCALE = 10;
/** An ordinary account, as an application would have. */
export const APPLICATION: Login = { user: 'bench', password: 'bench-secret', database: 'bench' };

export async function startEmptyDatabase(maxConnections = 200): Promise<Postgres> {
  findOrInstall(POSTGRES);
  const postgres = await startPostgres({ durable: true, settings: { max_connections: maxConnections } });
  await postgres.query(`CREATE ROLE ${APPLICATION.user} LOGIN PASSWORD '${APPLICATION.password}'`);
  await postgres.query(`CREATE DATABASE ${APPLICATION.database} OWNER ${APPLICATION.user}`);
  return postgres;
}

export async function startMysqlDatabase(maxConnections = 200): Promise<Mysql> {
  const { user, password, database } = APPLICATION;
  findOrInstall(MYSQL_SERVER);
  const server = await startMysql({ durable: true, settings: { max_connections: maxConnections } });
  await server.query(
    `CREATE DATABASE ${database}; CREATE USER ${user} IDENTIFIED BY '${password}'; GRANT ALL ON ${database}.* TO ${user}`,
  );
  return server;
}

/** With pgbench's tables. */
export async function startDatabase(): Promise<Postgres> {
  const postgres = await startEmptyDatabase();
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

export async function sysbench(port: number, script: string, args: readonly string[]): Promise<string> {
  const { user, password, database } = APPLICATION;
  const login = Object.entries({ host: '127.0.0.1', port, user, password, db: database }).map(
    ([name, value]) => `--mysql-${name}=${value}`,
  );
  return (await promisify(execFile)(findOrInstall(SYSBENCH), [script, '--db-driver=mysql', ...login, ...args])).stdout;
}
