import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { alternate, type Plan, profileDirOf } from './compare.js';
import { APPLICATION, pgbench, startEmptyDatabase } from './database.js';
import { readPgbench } from './loads.js';
import type { Result } from './report.js';
import type { Targets } from './scenarios.js';
import { QUEUE, type Side, startSluice } from './sides.js';

export const SHARED_RESULT: Targets = { name: 'shared-result', load: { unit: 'tps' }, peer: 'off', target: 20 };

const CLIENTS = 200;
const SLOTS = 2;
const ROWS = 200_000;
const SETUP = `CREATE TABLE orders AS SELECT id, id % 10 AS region, id % 1000 AS amount FROM generate_series(1, ${ROWS}) id`;
/** pgbench fails a client whose answer is wrong, since it then divides by zero. */
const SCRIPT = `SELECT count(*) AS orders, sum(amount) AS total, max(region) AS last FROM orders WHERE amount >= 0 \\gset
\\set check 1 / (CASE WHEN :orders = ${ROWS} AND :total = ${(ROWS * 999) / 2} THEN 1 ELSE 0 END)
`;

/** A dashboard: many clients send one aggregate through a narrow queue, with `optimizer.reuse-table-scan` and without. */
export async function sharedResult(plan: Plan): Promise<Result> {
  const postgres = await startEmptyDatabase();
  const dir = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
  const script = join(dir, 'aggregate.sql');
  const start = async (settings: string[], profileDir?: string): Promise<Side> => {
    const side = await startSluice(postgres, profileDir, settings);
    await side.endpoint.query(`CALL hg_set_query_queue_property('${QUEUE}', 'max_concurrency', '${SLOTS}')`);
    return side;
  };
  try {
    writeFileSync(script, SCRIPT);
    for (const sql of [SETUP, 'VACUUM ANALYZE orders']) await postgres.query(sql, [], APPLICATION);
    const on = await start(['optimizer.reuse-table-scan=true'], profileDirOf(SHARED_RESULT, plan));
    const rounds = await alternate(SHARED_RESULT, plan, [on, await start([])], async ({ endpoint }, seconds) => {
      const size = [`--client=${CLIENTS}`, '--jobs=2', `--time=${seconds}`];
      return readPgbench(await pgbench(postgres, endpoint, ['--no-vacuum', ...size, `--file=${script}`]));
    });
    return { scenario: SHARED_RESULT, rounds };
  } finally {
    rmSync(dir, { recursive: true });
    await postgres.stop();
  }
}
