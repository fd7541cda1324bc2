import { startRedis } from '../../test/support/redis.js';
import { type Plan, profileDirOf } from '../compare.js';
import { cpuSeconds } from '../cpu.js';
import { APPLICATION } from '../database.js';
import { type Side, startSluice } from '../sides.js';
import type { Rig, Tally } from './rigs.js';

export const STRATEGIES = ['merge', 'window', 'shard', 'redis'];
export const DIRECT = 'direct';

export interface Run extends Tally {
  readonly server: Rig['name'];
  readonly way: string;
  readonly clients: number;
  /** That reached the server. */
  readonly updates: number;
  readonly cpuSeconds: number | undefined;
}

/** A way to the row: a peer, or the gateway with one strategy. */
interface Way {
  readonly name: string;
  readonly side: Pick<Side, 'pid'> & { readonly endpoint: Rig['server'] };
  readonly strategy?: string;
}

/** Each round runs every way at each number of clients, so that drift hits all alike. */
export async function measure(rig: Rig, plan: Plan): Promise<Run[]> {
  const redis = plan.strategies.includes('redis') ? await startRedis() : undefined;
  const settings = redis ? [`counters.redis-url=${redis.url()}`] : [];
  const sluice = await startSluice(rig.server, profileDirOf({ name: `hot-row-${rig.name}` }, plan), settings);
  const pgBouncer = await rig.startPgBouncer?.();
  const ways: Way[] = [
    ...(pgBouncer ? [{ name: 'PgBouncer', side: pgBouncer }] : []),
    { name: DIRECT, side: { endpoint: rig.server } },
    ...plan.strategies.map((strategy) => ({ name: strategy, side: sluice, strategy })),
  ];
  const runs: Run[] = [];
  try {
    // Node.js takes some ten seconds of load to optimise the gateway.
    for (const way of ways) await runOnce(rig, way, 64, way.strategy === 'merge' ? 5 * plan.seconds : plan.seconds);
    for (let round = 1; round <= plan.rounds; round++) {
      for (const clients of plan.clients) {
        const before = runs.length;
        for (const way of round % 2 === 1 ? ways : ways.toReversed()) {
          runs.push(await runOnce(rig, way, clients, plan.seconds));
        }
        const rates = runs.slice(before).map(({ way, rate }) => `${way} ${rate.toFixed(0)}`);
        console.error(`hot-row, ${rig.name}, round ${round}, ${clients} clients: ${rates.join(', ')}`);
      }
    }
    return runs;
  } finally {
    await sluice.stop();
    await Promise.all([pgBouncer?.stop(), redis?.stop()]);
  }
}

/** Throws unless the row has grown by exactly what was acknowledged. */
async function runOnce(rig: Rig, { name, side, strategy }: Way, clients: number, seconds: number): Promise<Run> {
  const { endpoint } = side;
  const { database } = APPLICATION;
  const numberAt = async (at: Rig['server'], sql: string): Promise<number> =>
    Number(((await at.query(sql, undefined, { database })) as { n: unknown }[])[0]?.n);
  const stored = (): Promise<number> => numberAt(rig.server, 'SELECT cnt AS n FROM t_counter WHERE id = 1');
  const sent = (): Promise<number> => numberAt(endpoint, 'SELECT coalesce(sum(updates), 0) AS n FROM sluice.hot_rows');
  const choose = (chosen: string): Promise<unknown> =>
    endpoint.query(`CALL sluice.set_counter_strategy('t_counter', 'cnt', '${chosen}')`, undefined, { database });
  const defers = strategy !== undefined && strategy !== 'merge';

  await rig.tidy();
  if (defers) await choose(strategy);
  const [storedBefore, sentBefore, cpuBefore] = [await stored(), strategy ? await sent() : 0, cpuSeconds(side.pid)];
  const tally = await rig.drive(endpoint, { clients, rows: 1, seconds });
  const cpu = cpuBefore === undefined ? undefined : (cpuSeconds(side.pid) as number) - cpuBefore;
  // Leaving a strategy writes back all that it holds.
  if (defers) await choose('merge');
  const growth = (await stored()) - storedBefore;
  if (growth !== tally.statements) {
    throw new Error(`${name} on ${rig.name} acknowledged ${tally.statements} increments, and stored ${growth}`);
  }
  const updates = strategy ? (await sent()) - sentBefore : tally.statements;
  return { ...tally, server: rig.name, way: name, clients, updates, cpuSeconds: cpu };
}
