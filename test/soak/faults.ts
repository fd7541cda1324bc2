import type { Dice } from '../support/dice.js';
import type { Worker } from './worker.js';
import type { World } from './world.js';

/** Brings a fault about, and returns what ends it. */
type Fault = (world: World, workers: readonly Worker[], dice: Dice) => Promise<() => unknown>;

const kill =
  (victim: (world: World) => { kill(): Promise<unknown>; start(): Promise<unknown> }): Fault =>
  async (world) => {
    await victim(world).kill();
    return () => victim(world).start();
  };

const fillDisk =
  (name: string): Fault =>
  ({ disks, gateways }) =>
    disks[name].fill(gateways[name]);

/** The gateway `steady` is never killed, so that its memory shows the whole run. */
export const FAULTS: Readonly<Record<string, Fault>> = {
  'kill PostgreSQL': kill(({ postgres }) => postgres),
  'kill MariaDB': kill(({ mysql }) => mysql),
  'kill Redis': kill(({ redis }) => redis),
  'kill a gateway of the cluster': kill(({ gateways }) => gateways.fragile),
  'kill the lone gateway': kill(({ gateways }) => gateways.lone),
  'freeze PostgreSQL': async ({ postgres }) => postgres.freeze(),
  'freeze MariaDB': async ({ mysql }) => mysql.freeze(),
  "fill a cluster member's disk": fillDisk('steady'),
  "fill the lone gateway's disk": fillDisk('lone'),
  async 'drop clients'(_, workers, dice) {
    const timer = setInterval(() => dice.pick(workers).socket?.destroy(new Error('dropped')), 20);
    return () => clearInterval(timer);
  },
  async 'cancel statements'({ gateways }, _, dice) {
    const cancel =
      "SELECT pg_cancel_backend(pid) FROM hg_stat_activity WHERE state = 'active' AND usename <> 'postgres'";
    const admins = await Promise.all(Object.values(gateways).map((gateway) => gateway.connect()));
    let isOver = false;
    const cancelling = (async () => {
      while (!isOver) await dice.pick(admins).query(cancel);
      await Promise.all(admins.map((admin) => admin.end()));
    })();
    return () => {
      isOver = true;
      return cancelling;
    };
  },
};
