import { describe, expect, test } from 'vitest';
import { Load } from '../hot-rows/strategies/load.js';
import { HELD, onEachServer, type Rig } from '../hot-rows/strategies/rig.js';
import { eventually } from '../support/wait.js';

const STRATEGIES = ['merge', 'window', 'shard', 'redis'];

const CRASHES: Readonly<Record<string, (rig: Rig) => Promise<void>>> = {
  'the gateway': ({ gateway }) => gateway.restart(),
  async 'the database'({ server }) {
    await server.kill();
    await server.start();
  },
  async Redis({ redis }) {
    await redis.kill();
    await redis.start();
  },
  async 'all three'({ gateway, server, redis }) {
    await Promise.all([gateway.kill(), server.kill(), redis.kill()]);
    await Promise.all([gateway.start(), server.start(), redis.start()]);
  },
};

onEachServer(
  (rig) => {
    // The strategies share each crash, each with a table and a load of its own, since restarts take most of the time.
    describe.each(Object.keys(CRASHES))('kill -9 of %s under load', (victim) => {
      test('loses nothing that was acknowledged, and counts nothing twice, with any strategy', {
        timeout: 180_000,
      }, async () => {
        const counters = [];
        for (const strategy of STRATEGIES) {
          const counter = await rig.table();
          await counter.choose(strategy, HELD[strategy] && '{"window_ms": 50}');
          counters.push(counter);
        }
        const controlTable = await rig.table();
        // If this one loses a write too, the server has lost it.
        const control = new Load(() => rig.openDirect(), controlTable);
        const loads = [...counters.map((counter) => new Load(() => rig.open(), counter)), control];
        const advance = async (): Promise<void> => {
          await Promise.all(loads.map((load) => load.advance(80)));
          for (const counter of counters.slice(1)) {
            counter.admin = await rig.admin();
            await counter.answersEarly();
          }
        };
        try {
          await advance();
          await CRASHES[victim](rig);
          await advance();
        } finally {
          await Promise.all(loads.map((load) => load.stop()));
        }

        const [admin, direct] = await Promise.all([rig.admin(), rig.direct()]);
        for (const counter of counters) {
          await admin.ok(counter.call('merge'));
          await eventually(
            () => admin.value(`SELECT count(*) FROM sluice.counters WHERE table_name = '${counter.name}'`),
            '0',
          );
        }
        const faults = [];
        for (const [at, load] of loads.entries()) {
          const name = STRATEGIES[at] ?? 'without the gateway';
          const wrongRows = await load.wrongRows(direct);
          // A gateway that starts before its Redis cannot know what Redis holds.
          const staleReads = victim === 'all three' && name === 'redis' ? [] : load.staleReads;
          if (wrongRows.length + staleReads.length > 0)
            faults.push({ name, wrongRows, staleReads: staleReads.slice(0, 5), errors: [...new Set(load.errors)] });
        }
        expect(faults, `The server's log ends:\n${rig.server.log().slice(-3000)}\n`).toEqual([]);
      });
    });
  },
  { durable: true },
);
