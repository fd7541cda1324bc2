import type { Clients, Crowd, Tally } from './clients.js';
import { BIG_REPORT, EVERYDAY, HOT_COUNTER, RUNAWAY, SPIKE } from './crowds.js';

interface Scene {
  readonly story: string;
  readonly crowds: readonly Crowd[];
  readonly seconds: number;
}

const SCENES: readonly Scene[] = [
  {
    story: `A spike: ${SPIKE.size} dashboards refresh at once. Their queue runs 4 and lets 24 wait; the shop does not notice.`,
    crowds: [SPIKE],
    seconds: 20,
  },
  {
    story:
      'Two big queries: a report is cancelled after 3 s and rerun on serverless, and an ad hoc one is killed after 5 s.',
    crowds: [BIG_REPORT, RUNAWAY],
    seconds: 8,
  },
  {
    story: `A hot counter: ${HOT_COUNTER.size} clients add to the same row of page_views.`,
    crowds: [HOT_COUNTER],
    seconds: 15,
  },
];

const CALM_MS = 6000;

const FAILURES: Readonly<Record<string, string>> = {
  '53000': 'refused',
  '57014': 'cancelled',
  '40001': 'in conflict',
};

/** Plays the scenes in a loop, over the everyday load. It ends only by rejecting, when the demo stops. */
export async function play(clients: Clients, say: (line: string) => void): Promise<void> {
  const loop = async (): Promise<void> => {
    for (;;) {
      for (const { story, crowds, seconds } of SCENES) {
        say(`${new Date().toTimeString().slice(0, 8)}  ${story}`);
        const tallies = await Promise.all(crowds.map((crowd) => clients.run(crowd, seconds * 1000)));
        for (const [index, tally] of tallies.entries())
          say(`          ${crowds[index]?.application}: ${outcome(tally)}`);
        await clients.pause(CALM_MS);
      }
    }
  };
  await Promise.all([loop(), ...EVERYDAY.map((crowd) => clients.run(crowd, Number.POSITIVE_INFINITY))]);
}

function outcome({ answered, failed }: Tally): string {
  const failures = [...failed].map(([code, count]) => `${count} ${FAILURES[code] ?? `failed with ${code}`}`);
  return [`${answered} answered`, ...failures].join(', ');
}
