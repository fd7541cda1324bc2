import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Endpoint } from '../test/support/endpoint.js';
import type { MysqlEndpoint } from '../test/support/mysql-endpoint.js';
import type { Postgres } from '../test/support/postgres.js';
import { scratchFile } from '../test/support/scratch.js';
import { alternate, type Plan } from './compare.js';
import { APPLICATION, pgbench, startMysqlDatabase } from './database.js';
import { markdownTable, median, spread, whole } from './figures.js';
import { pgbenchLoad, readPgbench } from './loads.js';
import { peakMegabytes, residentMegabytes } from './memory.js';
import { QUEUE, type Side, startSluice } from './sides.js';

const IDLE_CLIENTS = 10_000;
const IDLE_TARGET_MB = 300;
const DISTINCT = 1_000_000;
const STAGES = 5;
const CLIENTS = 16;
/** It is no fixed plan, so it is classified and takes a slot. */
const QUEUED_READ = '\\set id random(1, 1000000)\nSELECT abalance FROM pgbench_accounts WHERE aid BETWEEN :id AND :id;';

/** The gateway's memory and cost as clients, statements, rows and classifiers multiply, as Markdown tables. */
export async function scale(postgres: Postgres, plan: Plan): Promise<string> {
  const mysql = await startMysqlDatabase();
  const idle = [
    ['PostgreSQL', ...(await idleClients(postgres))],
    ['MariaDB', ...(await idleClients(mysql).finally(() => mysql.stop()))],
  ];
  // pgbench puts a variable's digits anywhere in a text, so each alias makes a new statement for the parser.
  const distinct = [
    ['statements', ...(await distinctWork(postgres, 'SELECT 1 AS c:n;'))],
    ['rows', ...(await distinctWork(postgres, 'UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = -:n;'))],
  ];
  const stages = Array.from({ length: STAGES }, (_, index) => whole(((index + 1) * DISTINCT) / STAGES));
  const costs = [
    ['clients', ...(await tenfold(postgres, plan, { clients: 64, classifiers: 0 }, { clients: 640, classifiers: 0 }))],
    [
      'classifiers',
      ...(await tenfold(postgres, plan, { clients: 64, classifiers: 50 }, { clients: 64, classifiers: 500 })),
    ],
  ];
  return [
    markdownTable([`${whole(IDLE_CLIENTS)} idle clients`, 'Memory before', 'With them', 'Target'], idle),
    markdownTable(['Peak memory, up to this many distinct', ...stages], distinct),
    markdownTable(['Ten times the', 'From', 'CPU per statement before', 'After', 'Median ratio', 'Spread'], costs),
  ].join('\n\n');
}

async function idleClients(server: Endpoint | MysqlEndpoint): Promise<string[]> {
  const { endpoint, pid, stop } = await startSluice(server);
  const before = residentMegabytes(pid as number);
  const clients = await pLimit(16).map(new Array(IDLE_CLIENTS).fill(0), async () => {
    const client = await endpoint.connect(APPLICATION);
    await client.query('SELECT 1');
    return client;
  });
  await sleep(2000);
  const megabytes = residentMegabytes(pid as number);
  await Promise.all(clients.map((client) => client.end()));
  await stop();
  const verdict = `under ${IDLE_TARGET_MB} MB, ${megabytes < IDLE_TARGET_MB ? 'met' : 'missed'}`;
  return [`${whole(before)} MB`, `${whole(megabytes)} MB`, verdict];
}

async function distinctWork(postgres: Postgres, sql: string): Promise<string[]> {
  const { endpoint, pid, stop } = await startSluice(postgres);
  const file = scratchFile('work.sql', `\\set n random(1, 2000000000)\n${sql}`);
  const flags = [
    '--no-vacuum',
    `--file=${file}`,
    `--client=${CLIENTS}`,
    `--transactions=${DISTINCT / STAGES / CLIENTS}`,
  ];
  const peaks: string[] = [];
  while (peaks.length < STAGES) {
    const peak = await peakMegabytes(pid as number, async () => readPgbench(await pgbench(postgres, endpoint, flags)));
    peaks.push(`${whole(peak)} MB`);
  }
  await stop();
  return peaks;
}

interface Size {
  readonly clients: number;
  readonly classifiers: number;
}

async function tenfold(postgres: Postgres, plan: Plan, small: Size, large: Size): Promise<string[]> {
  const flags = [`--file=${scratchFile('read.sql', QUEUED_READ)}`];
  const scenario = { name: 'scale', peer: 'a tenth', target: 1, load: { unit: 'tps' } };
  const sides = [await sideOf(postgres, large), await sideOf(postgres, small)] as const;
  const rounds = await alternate(scenario, plan, sides, ({ endpoint, clients }, seconds) =>
    pgbenchLoad(clients, flags, 1).run(postgres, endpoint, seconds),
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
