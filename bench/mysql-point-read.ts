import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { startMysql } from '../test/support/mysql-server.js';
import { MYSQL_SERVER } from '../test/support/mysql-template.js';
import { findOrInstall, SYSBENCH } from '../test/support/programs.js';
import { alternate, type Plan, profileDirOf } from './compare.js';
import { APPLICATION } from './database.js';
import type { Result } from './report.js';
import type { Targets } from './scenarios.js';
import { startSluice } from './sides.js';

export const MYSQL_POINT_READ: Targets = {
  name: 'mysql-point-read',
  load: { unit: 'qps' },
  peer: 'direct',
  target: 0.7,
  goal: 1.3,
};

const ROWS = 100_000;

async function sysbench(port: number, args: readonly string[]): Promise<string> {
  const { user, password, database } = APPLICATION;
  const login = Object.entries({ host: '127.0.0.1', port, user, password, db: database }).map(
    ([name, value]) => `--mysql-${name}=${value}`,
  );
  const all = ['oltp_point_select', '--db-driver=mysql', ...login, `--table-size=${ROWS}`, ...args];
  return (await promisify(execFile)(findOrInstall(SYSBENCH), all)).stdout;
}

export async function mysqlPointRead(plan: Plan): Promise<Result> {
  const { user, password, database } = APPLICATION;
  findOrInstall(MYSQL_SERVER);
  const server = await startMysql({ durable: true, settings: { sync_binlog: 1 } });
  try {
    await server.query(
      `CREATE DATABASE ${database}; CREATE USER ${user} IDENTIFIED BY '${password}'; GRANT ALL ON ${database}.* TO ${user}`,
    );
    await sysbench(server.port, ['prepare']);
    const direct = { endpoint: server, stop: async (): Promise<void> => {} };
    const subject =
      plan.subject === 'Sluice' ? await startSluice(server, profileDirOf(MYSQL_POINT_READ, plan)) : direct;
    const rounds = await alternate(MYSQL_POINT_READ, plan, [subject, direct], async ({ endpoint }, seconds) => {
      const report = await sysbench(endpoint.port, ['--threads=64', `--time=${seconds}`, 'run']);
      const [, statements, rate] = /queries: +(\d+) +\(([\d.]+)/.exec(report) ?? [];
      if (!rate || !/ignored errors: +0 /.test(report)) throw new Error(`sysbench did not run cleanly:\n${report}`);
      return { rate: Number(rate), statements: Number(statements) };
    });
    return { scenario: MYSQL_POINT_READ, rounds };
  } finally {
    await server.stop();
  }
}
