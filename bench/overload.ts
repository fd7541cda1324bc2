import { join } from 'node:path';
import type { Postgres } from '../test/support/postgres.js';
import { CACHE_DIR } from '../test/support/programs.js';
import { type Plan, warmUpSeconds } from './compare.js';
import { markdownTable, median, percentile, spread, verdict, whole } from './figures.js';
import { pointReads } from './loads.js';
import { type MixedWork, mixedLoad } from './mixed-load.js';
import { QUEUE, SIDES, type Side, type SideName } from './sides.js';

const SCANNERS = 48;
const TARGET_BELOW_DIRECT = 50;
const GOAL_ABOVE_IDLE = 2;

interface Setup {
  readonly title: string;
  readonly side: SideName;
  readonly scanners: number;
  /** Of Sluice's queue. */
  readonly properties?: Readonly<Record<string, string>>;
}

const IDLE: Setup = { title: 'idle server, direct', side: 'direct', scanners: 0 };
const DIRECT: Setup = { title: 'direct', side: 'direct', scanners: SCANNERS };
const SETUPS: readonly Setup[] = [
  IDLE,
  DIRECT,
  { title: 'PgBouncer, one pool', side: 'PgBouncer', scanners: SCANNERS },
  { title: 'Sluice, `max_concurrency = 1`', side: 'Sluice', scanners: SCANNERS, properties: { max_concurrency: '1' } },
  {
    title: 'the same, with `task_concurrency = 1`',
    side: 'Sluice',
    scanners: SCANNERS,
    properties: { max_concurrency: '1', task_concurrency: '1' },
  },
  {
    title: "Sluice, `max_concurrency = 'auto'`",
    side: 'Sluice',
    scanners: SCANNERS,
    properties: { max_concurrency: 'auto' },
  },
];

type Runs = ReadonlyMap<Setup, readonly MixedWork[]>;

/** What scans do to the latency of point reads, as a Markdown table. */
export async function overload(postgres: Postgres, plan: Plan): Promise<string> {
  const profileDir = plan.profile ? join(CACHE_DIR, 'profiles', 'overload') : undefined;
  const sides = new Map<Setup, Side>();
  const runs = new Map(SETUPS.map((setup) => [setup, [] as MixedWork[]]));
  try {
    for (const setup of SETUPS) {
      const side = await SIDES[setup.side](postgres, profileDir);
      sides.set(setup, side);
      // Without scans, so that 'auto' has learnt nothing when the first round begins.
      await pointReads(8, 'simple').run(postgres, side.endpoint, warmUpSeconds(plan));
      for (const [name, value] of Object.entries(setup.properties ?? {})) {
        await side.endpoint.query(`CALL hg_set_query_queue_property('${QUEUE}', '${name}', '${value}')`);
      }
    }
    for (let round = 1; round <= plan.rounds; round++) {
      for (const [setup, { endpoint }] of round % 2 === 1 ? sides : [...sides].reverse()) {
        const work = await mixedLoad(postgres, endpoint, setup.scanners, plan.seconds);
        console.error(`overload, round ${round}: ${setup.title}: p99 ${figure(p99(work))} ms, ${work.scans} scans`);
        runs.get(setup)?.push(work);
      }
    }
  } finally {
    for (const side of sides.values()) await side.stop();
  }
  const head = ['Set-up', 'p50', 'p99', 'Spread of p99', 'Reads done', 'Scans done'];
  const rows = SETUPS.map((setup) => cells(setup, runs));
  return markdownTable([...head, 'Below direct', 'Target', 'Above idle', 'Goal'], rows);
}

function cells(setup: Setup, runs: Runs): string[] {
  const works = runs.get(setup) ?? [];
  const ratio = (upper: Setup, lower: Setup): number =>
    median(
      works.map((_, round) => p99(runs.get(upper)?.[round] as MixedWork) / p99(runs.get(lower)?.[round] as MixedWork)),
    );
  const [belowDirect, aboveIdle] = [ratio(DIRECT, setup), ratio(setup, IDLE)];
  const isJudged = setup.side === 'Sluice';
  return [
    setup.title,
    `${figure(median(works.map(({ latenciesMs }) => median(latenciesMs))))} ms`,
    `${figure(median(works.map(p99)))} ms`,
    spread(works.map(p99), figure),
    whole(median(works.map(({ latenciesMs }) => latenciesMs.length))),
    whole(median(works.map(({ scans }) => scans))),
    `${figure(belowDirect)}x`,
    isJudged ? verdict(TARGET_BELOW_DIRECT, belowDirect >= TARGET_BELOW_DIRECT) : '-',
    `${figure(aboveIdle)}x`,
    isJudged ? verdict(GOAL_ABOVE_IDLE, aboveIdle <= GOAL_ABOVE_IDLE) : '-',
  ];
}

function p99({ latenciesMs }: MixedWork): number {
  return percentile(latenciesMs, 0.99);
}

function figure(value: number): string {
  return value < 100 ? value.toFixed(value < 1 ? 2 : 1) : whole(value);
}
