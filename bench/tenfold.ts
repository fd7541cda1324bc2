import type { Postgres } from '../test/support/postgres.js';
import { scratchFile } from '../test/support/scratch.js';
import { alternate, type Plan } from './compare.js';
import { markdownTable, median, spread } from './figures.js';
import { pgbenchLoad } from './loads.js';
import { QUEUE, type Side, startSluice } from './sides.js';

/** It is no fixed plan, so it is classified and takes a slot. */
const QUEUED_READ = '\\set id random(1, 1000000)\nSELECT abalance FROM pgbench_accounts WHERE aid BETWEEN :id AND :id;';

interface Size {
  readonly clients: number;
  readonly classifiers: number;
}

/** The gateway's CPU time for a statement with ten times the clients or classifiers, as a Markdown table. */
export async function tenfold(postgres: Postgres, plan: Plan): Promise<string> {
  const rows = [
    ['clients', ...(await measure(postgres, plan, { clients: 20, classifiers: 0 }, { clients: 200, classifiers: 0 }))],
    [
      'classifiers',
      ...(await measure(postgres, plan, { clients: 20, classifiers: 50 }, { clients: 20, classifiers: 500 })),
    ],
  ];
  return markdownTable(['Ten times the', 'From', 'CPU per statement before', 'After', 'Median ratio', 'Spread'], rows);
}

async function measure(postgres: Postgres, plan: Plan, small: Size, large: Size): Promise<string[]> {
  const flags = [`--file=${scratchFile('read.sql', QUEUED_READ)}`];
  const scenario = { name: 'tenfold', peer: 'a tenth', target: 1, load: { unit: 'tps' } };
  const sides = [await sideOf(postgres, large), await sideOf(postgres, small)] as const;
  const rounds = await alternate(scenario, plan, sides, ({ endpoint, clients }, seconds) =>
    // pgbench's time includes its logins.
    pgbenchLoad(clients, flags, 1).run(postgres, endpoint, seconds + Math.floor(clients / 100)),
  );
  const [before, after] = (['peer', 'subject'] as const).map((side) =>
    rounds.map((round) => 1e6 * (round[side].cpuSecondsPerStatement as number)),
  ) as [number[], number[]];
  const ratios = after.map((cost, index) => cost / (before[index] as number));
  return [
    String(small.classifiers || small.clients),
    ...[before, after].map((costs) => `${median(costs).toFixed(1)} µs`),
    `${median(ratios).toFixed(2)}x`,
    spread(ratios, (ratio) => ratio.toFixed(2)),
  ];
}

/** None of its classifiers matches, and all are tried first. */
async function sideOf(postgres: Postgres, size: Size): Promise<Side & Size> {
  const side = await startSluice(postgres);
  const admin = await side.endpoint.connect();
  for (let index = 0; index < size.classifiers; index++) {
    await admin.query(`CALL hg_create_classifier('${QUEUE}', 'c${index}', 90)`);
    await admin.query(
      `CALL hg_set_classifier_rule_condition_value('${QUEUE}', 'c${index}', 'read_table', 't${index}')`,
    );
  }
  await admin.end();
  return { ...side, ...size };
}
