import { writeFileSync } from 'node:fs';
import { alternate, type Plan, profileDirOf } from '../compare.js';
import type { Result } from '../report.js';
import { startSluice } from '../sides.js';
import { chartOf } from './chart.js';
import { measure } from './measure.js';
import { mariaDbRig, postgresRig, type Rig, SPREAD_ROWS } from './rigs.js';
import { cellsOf, tablesOf } from './summary.js';

/** It has some thirty runs to a round, where the others have two. */
const SHARE_OF_SECONDS = 0.2;
/** No slower, within what two runs of one program differ by. */
const EVEN = 0.97;

async function onEachRig<Outcome>(use: (rig: Rig) => Promise<Outcome>): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  for (const start of [postgresRig, mariaDbRig]) {
    const rig = await start();
    outcomes.push(await use(rig).finally(() => rig.stop()));
  }
  return outcomes;
}

export async function hotRow(plan: Plan): Promise<string> {
  const seconds = Math.ceil(plan.seconds * SHARE_OF_SECONDS);
  const servers = await onEachRig(async (rig) => ({
    cells: cellsOf(await measure(rig, { ...plan, seconds })),
    target: rig.target,
  }));
  if (plan.chart !== undefined) writeFileSync(plan.chart, chartOf(servers.map(({ cells }) => cells)));
  const note = `hot-row: ${plan.rounds} rounds of ${seconds} s. After each run the stored total was the acknowledged total.`;
  return [...servers.map(({ cells, target }) => tablesOf(cells, target)), note].join('\n\n');
}

/** What merging costs where there is nothing to merge. */
export async function coldRows(plan: Plan): Promise<Result[]> {
  const loads = { 'one client': { clients: 1, rows: 1 }, spread: { clients: 64, rows: SPREAD_ROWS } };
  const results = await onEachRig(async (rig) => {
    const ofRig: Result[] = [];
    for (const [title, load] of Object.entries(loads)) {
      const scenario = {
        name: `cold-rows, ${rig.name}, ${title}`,
        load: { unit: 'tps' },
        peer: 'merging off',
        target: EVEN,
      };
      const on = await startSluice(rig.server, profileDirOf(scenario, plan));
      const off = await startSluice(rig.server, undefined, ['hot-rows.merging=false']);
      const rounds = await alternate(scenario, plan, [on, off], ({ endpoint }, seconds) =>
        rig.drive(endpoint, { ...load, seconds }),
      );
      ofRig.push({ scenario, rounds });
    }
    return ofRig;
  });
  return results.flat();
}
