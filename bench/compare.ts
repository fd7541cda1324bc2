import { join } from 'node:path';
import type { Postgres } from '../test/support/postgres.js';
import { CACHE_DIR } from '../test/support/programs.js';
import { cpuSeconds } from './cpu.js';
import type { Work } from './loads.js';
import type { Scenario, Targets } from './scenarios.js';
import { SIDES, type Side, type SideName } from './sides.js';

export interface Plan {
  readonly subject: SideName;
  readonly rounds: number;
  readonly seconds: number;
  readonly profile?: boolean;
  /** These three are for `hot-row`. */
  readonly clients: readonly number[];
  readonly strategies: readonly string[];
  readonly chart?: string;
}

export interface Sample {
  readonly rate: number;
  /** Of the process in between, if there is one. */
  readonly cpuSecondsPerStatement: number | undefined;
}

export interface Round {
  readonly subject: Sample;
  readonly peer: Sample;
}

/** Under load on two cores, V8 takes about ten seconds to compile the busy paths. */
export function warmUpSeconds({ seconds }: Plan): number {
  return Math.min(10, 3 * seconds);
}

export function profileDirOf({ name }: Pick<Targets, 'name'>, { profile }: Plan): string | undefined {
  return profile ? join(CACHE_DIR, 'profiles', name) : undefined;
}

/** Runs one scenario on newly started sides. */
export async function compare(postgres: Postgres, scenario: Scenario, plan: Plan): Promise<Round[]> {
  const sides = [
    await SIDES[plan.subject](postgres, profileDirOf(scenario, plan)),
    await SIDES[scenario.peer](postgres),
  ] as const;
  return alternate(scenario, plan, sides, (side, seconds) => scenario.load.run(postgres, side.endpoint, seconds));
}

/** Each round's two runs are adjacent, so that drift hits both alike. It stops the sides. */
export async function alternate<S extends Omit<Side, 'endpoint'>>(
  scenario: Targets,
  plan: Plan,
  [subject, peer]: readonly [S, S],
  run: (side: S, seconds: number) => Promise<Work>,
): Promise<Round[]> {
  const profileDir = profileDirOf(scenario, plan);
  const measure = async (side: S, seconds = plan.seconds): Promise<Sample> => {
    const before = cpuSeconds(side.pid) ?? 0;
    const work = await run(side, seconds);
    const after = cpuSeconds(side.pid);
    const spent = work.cpuSeconds ?? (after === undefined ? undefined : after - before);
    return { rate: work.rate, cpuSecondsPerStatement: spent === undefined ? undefined : spent / work.statements };
  };

  try {
    for (const side of [subject, peer]) await measure(side, warmUpSeconds(plan));
    const rounds: Round[] = [];
    for (let number = 1; number <= plan.rounds; number++) {
      const round =
        number % 2 === 1
          ? { subject: await measure(subject), peer: await measure(peer) }
          : { peer: await measure(peer), subject: await measure(subject) };
      const rates = `${plan.subject} ${round.subject.rate.toFixed(0)}, ${scenario.peer} ${round.peer.rate.toFixed(0)}`;
      console.error(`${scenario.name}, round ${number}: ${rates} ${scenario.load.unit}`);
      rounds.push(round);
    }
    return rounds;
  } finally {
    await subject.stop();
    await peer.stop();
    if (profileDir !== undefined) console.error(`CPU profiles are in ${profileDir}`);
  }
}
