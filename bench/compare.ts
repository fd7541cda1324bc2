import { join } from 'node:path';
import type { Postgres } from '../test/support/postgres.js';
import { CACHE_DIR } from '../test/support/programs.js';
import { cpuSeconds } from './cpu.js';
import type { Scenario } from './scenarios.js';
import { SIDES, type Side, type SideName } from './sides.js';

export interface Plan {
  readonly subject: SideName;
  readonly rounds: number;
  readonly seconds: number;
  readonly profile?: boolean;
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

const WARM_UP_SECONDS = 3;

/** Runs one scenario on newly started sides. Each round's two runs are adjacent, so that drift hits both alike. */
export async function compare(postgres: Postgres, scenario: Scenario, plan: Plan): Promise<Round[]> {
  const profileDir = plan.profile ? join(CACHE_DIR, 'profiles', scenario.name) : undefined;
  const subject = await SIDES[plan.subject](postgres, profileDir);
  const peer = await SIDES[scenario.peer](postgres);
  const measure = async (side: Side, seconds = plan.seconds): Promise<Sample> => {
    const before = cpuSeconds(side.pid) ?? 0;
    const { rate, statements } = await scenario.load.run(postgres, side.endpoint, seconds);
    const after = cpuSeconds(side.pid);
    return { rate, cpuSecondsPerStatement: after === undefined ? undefined : (after - before) / statements };
  };

  try {
    for (const side of [subject, peer]) await measure(side, Math.min(WARM_UP_SECONDS, plan.seconds));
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
