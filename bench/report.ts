import { execFileSync } from 'node:child_process';
import { availableParallelism, cpus, totalmem } from 'node:os';
import type { Postgres } from '../test/support/postgres.js';
import { findOrInstall } from '../test/support/programs.js';
import type { Plan, Round, Sample } from './compare.js';
import { SCALE } from './database.js';
import { markdownTable, median, spread, verdict, whole } from './figures.js';
import type { Targets } from './scenarios.js';
import { PGBOUNCER, POOL_SIZE } from './sides.js';

export interface Result {
  readonly scenario: Targets;
  readonly rounds: readonly Round[];
}

export function throughputTable(results: readonly Result[], { subject }: Plan): string {
  const head = [
    ...['Scenario', 'Peer', 'Median ratio', 'Spread', 'Target', 'Goal'],
    ...[subject, 'Peer', `${subject} CPU per statement`, 'Peer CPU per statement'],
  ];
  return markdownTable(head, results.map(cells));
}

/** What was run on what. */
export function method(plan: Plan, postgres: Postgres | undefined, usedPgBouncer: boolean): string {
  const programs = [
    ...(postgres ? [postgres.bin('postgres')] : []),
    ...(usedPgBouncer ? [findOrInstall(PGBOUNCER)] : []),
  ];
  const versions = programs.map((path) => execFileSync(path, ['--version'], { encoding: 'utf8' }).split('\n')[0]);
  const loads = [
    `${plan.rounds} alternating rounds of ${plan.seconds} s after a warm-up${plan.profile ? ', while profiling' : ''}.`,
    `Scale ${SCALE}, pools of ${POOL_SIZE}, SCRAM logins, fsync on, TCP on loopback without TLS.`,
  ];
  return [
    ...(postgres ? loads : []),
    `${availableParallelism()} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GB.`,
    `${[`Node.js ${process.versions.node}`, ...versions].join(', ')}.`,
  ].join('\n');
}

function cells({ scenario, rounds }: Result): string[] {
  const ratios = rounds.map(({ subject, peer }) => subject.rate / peer.rate);
  const ratio = median(ratios);
  const sides = [rounds.map((round) => round.subject), rounds.map((round) => round.peer)];
  return [
    scenario.name,
    scenario.peer,
    `${ratio.toFixed(2)}x`,
    spread(ratios, (each) => each.toFixed(2)),
    ...[scenario.target, scenario.goal].map((wanted) =>
      wanted === undefined ? '-' : verdict(wanted, ratio >= wanted),
    ),
    ...sides.map((samples) => `${whole(median(samples.map(({ rate }) => rate)))} ${scenario.load.unit}`),
    ...sides.map(cpuTime),
  ];
}

function cpuTime(samples: readonly Sample[]): string {
  const times = samples.flatMap((sample) => sample.cpuSecondsPerStatement ?? []);
  if (times.length === 0) return '-';
  const seconds = median(times);
  return seconds < 0.01 ? `${(seconds * 1e6).toFixed(1)} µs` : `${whole(seconds * 1e3)} ms`;
}
