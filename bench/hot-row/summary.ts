import { markdownTable, median, spread, verdict, whole } from '../figures.js';
import { DIRECT, type Run } from './measure.js';

const TARGET_CLIENTS = 64;
const GOAL = { clients: 256, ratio: 100 };

/** The rounds of one server, way and number of clients. */
export interface Cell extends Pick<Run, 'server' | 'way' | 'clients'> {
  readonly runs: readonly Run[];
  readonly rate: number;
  /** To the direct connection of the same round. */
  readonly ratios: readonly number[];
}

export function cellsOf(runs: readonly Run[]): Cell[] {
  const like = ({ server, clients }: Run, way: string): Run[] =>
    runs.filter((run) => run.server === server && run.way === way && run.clients === clients);
  return runs
    .filter((run) => like(run, run.way)[0] === run)
    .map((first) => {
      const [own, direct] = [like(first, first.way), like(first, DIRECT)];
      const ratios = own.map(({ rate }, round) => rate / (direct[round] as Run).rate);
      return { ...first, runs: own, rate: median(own.map(({ rate }) => rate)), ratios };
    });
}

/** Of one server. */
export function tablesOf(cells: readonly Cell[], target: number): string {
  const ways = [...new Set(cells.map(({ way }) => way))];
  const counts = [...new Set(cells.map(({ clients }) => clients))];
  const grid = (title: string, show: (cell: Cell) => string): string =>
    markdownTable(
      [`${cells[0]?.server}: ${title}`, ...counts.map((count) => `${count} client${count === 1 ? '' : 's'}`)],
      ways.map((way) => [way, ...cells.filter((cell) => cell.way === way).map(show)]),
    );
  const merged = cells.filter(({ way }) => way === 'merge');
  const verdicts = merged.flatMap(({ server, clients, ratios, runs }) => {
    const wanted = clients === TARGET_CLIENTS ? target : clients === GOAL.clients ? GOAL.ratio : undefined;
    const cpu = median(runs.map(({ cpuSeconds = Number.NaN, statements }) => (1e6 * cpuSeconds) / statements));
    const range = spread(ratios, (ratio) => ratio.toFixed(1));
    const figures = `${median(ratios).toFixed(1)}x direct (${range}), at ${cpu.toFixed(0)} µs of the gateway's CPU each`;
    const kind = clients === TARGET_CLIENTS ? 'Target' : 'Goal';
    return wanted
      ? `${server}, merge, ${clients} clients: ${figures}. ${kind} ${verdict(wanted, median(ratios) >= wanted)}.`
      : [];
  });
  return [
    grid(
      'increments a second',
      ({ way, rate, ratios }) => whole(rate) + (way === DIRECT ? '' : ` (${median(ratios).toFixed(1)}x)`),
    ),
    grid('p99 in ms, and updates sent per 1,000', ({ runs }) => {
      const p99 = median(runs.map(({ p99Ms }) => p99Ms));
      const share = median(runs.map(({ updates, statements }) => (1000 * updates) / statements));
      return `${p99 < 10 ? p99.toFixed(1) : whole(p99)} / ${whole(share)}`;
    }),
    verdicts.join('\n'),
  ].join('\n\n');
}
