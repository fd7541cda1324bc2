import { alternate, type Plan, profileDirOf } from './compare.js';
import { startMysqlDatabase, sysbench } from './database.js';
import { readSysbench } from './loads.js';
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

function pointSelect(port: number, args: readonly string[]): Promise<string> {
  return sysbench(port, 'oltp_point_select', [`--table-size=${ROWS}`, ...args]);
}

export async function mysqlPointRead(plan: Plan): Promise<Result> {
  const server = await startMysqlDatabase();
  try {
    await pointSelect(server.port, ['prepare']);
    const direct = { endpoint: server, stop: async (): Promise<void> => {} };
    const subject =
      plan.subject === 'Sluice' ? await startSluice(server, profileDirOf(MYSQL_POINT_READ, plan)) : direct;
    const rounds = await alternate(MYSQL_POINT_READ, plan, [subject, direct], async ({ endpoint }, seconds) =>
      readSysbench(await pointSelect(endpoint.port, ['--threads=64', `--time=${seconds}`, 'run'])),
    );
    return { scenario: MYSQL_POINT_READ, rounds };
  } finally {
    await server.stop();
  }
}
