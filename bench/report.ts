import { execFileSync } from 'node:child_process';
import { availableParallelism, cpus, totalmem } from 'node:os';
import type { Postgres } from '../test/support/postgres.js';
import { findOrInstall } from '../test/support/programs.js';
import type { Plan, Round, Sample } from './compare.js';
import { SCALE } from './database.js';
import type { Scenario } from './scenarios.js';
import { PGBOUNCER, POOL_SIZE } from './sides.js';

export interface Result {
  readonly scenario: Scenario;
  readonly rounds: readonly Round[];
}

/** A Markdown table, and under it what was run on what. */
export function report(results: readonly Result[], plan: Plan, postgres: Postgres): string {
  const head = [
    ...['Scenario', 'Peer', 'Median ratio', 'Spread', 'Target', 'Goal'],
    ...[plan.subject, 'Peer', `${plan.subject} CPU per statement`, 'Peer CPU per statement'],
  ];
  const table = [head, head.map(() => '---'), ...results.map(cells)].map((row) => `| ${row.join(' | ')} |`);
  const programs = [postgres.bin('postgres')];
  if (results.some(({ scenario }) => scenario.peer === 'PgBouncer')) programs.push(findOrInstall(PGBOUNCER));
  const versions = programs.map((path) => execFileSync(path, ['--version'], { encoding: 'utf8' }).split('\n')[0]);
  return [
    ...table,
    '',
    `${plan.rounds} alternating rounds of ${plan.seconds} s after a warm-up${plan.profile ? ', while profiling' : ''}.`,
    `Scale ${SCALE}, pools of ${POOL_SIZE}, SCRAM logins, fsync on, TCP on loopback without TLS.`,
    `${availableParallelism()} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GB.`,
    `Node.js ${process.versions.node}, ${versions.join(', ')}.`,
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
    `${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)}`,
    ...[scenario.target, scenario.goal].map((wanted) => `${wanted}x, ${ratio >= wanted ? 'met' : 'missed'}`),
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

function whole(value: number): string {
  return Math.round(value).toLocaleString('en');
}

function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] as number) + (sorted[Math.ceil(middle)] as number)) / 2;
}
