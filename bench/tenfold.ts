import { setTimeout as sleep } from 'node:timers/promises';
import type { Postgres } from '../test/support/postgres.js';
import { scratchFile } from '../test/support/scratch.js';
import { alternate, type Plan } from './compare.js';
import { cpuSeconds } from './cpu.js';
import { markdownTable, median, spread } from './figures.js';
import { pgbenchLoad, type Work } from './loads.js';
import { QUEUE, type Side, startSluice } from './sides.js';

/** It is no fixed plan, so it is classified and takes a slot. */
const QUEUED_READ = '\\set id random(1, 1000000)\nSELECT abalance FROM pgbench_accounts WHERE aid BETWEEN :id AND :id;';

const LOGIN_SECONDS = 3;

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
  const scenario = { name: 'tenfold', peer: 'a tenth', target: 1, load: { unit: 'tps' } };
  const sides = [await sideOf(postgres, large), await sideOf(postgres, small)] as const;
  const rounds = await alternate(scenario, plan, sides, (side, seconds) => afterLogins(postgres, side, seconds));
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

/** Logins are left out: they cost by the client, and not by the statement. */
async function afterLogins(postgres: Postgres, side: Side & Size, seconds: number): Promise<Work> {
  const load = pgbenchLoad(side.clients, [`--file=${scratchFile('read.sql', QUEUED_READ)}`], 1);
  const admin = await side.endpoint.connect();
  const look = async (): Promise<{ calls: number; cpu: number }> => {
    const { rows } = await admin.query(`SELECT calls FROM sluice.queues WHERE query_queue_name = '${QUEUE}'`);
    return { calls: Number(rows[0].calls), cpu: cpuSeconds(side.pid) as number };
  };
  const before = await look();
  const running = load.run(postgres, side.endpoint, seconds + LOGIN_SECONDS);
  await sleep(1000 * LOGIN_SECONDS);
  const from = await look();
  await sleep(1000 * seconds - 200);
  const [to, { rate }] = await Promise.all([look(), running]);
  await admin.end();
  if (from.calls === before.calls) throw new Error(`The logins took over ${LOGIN_SECONDS} s`);
  return { rate, statements: to.calls - from.calls, cpuSeconds: to.cpu - from.cpu };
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
