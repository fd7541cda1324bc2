import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import type { Endpoint } from './endpoint.js';
import { type Gateway, type GatewayOptions, startGateway } from './gateway.js';
import type { Redis } from './redis.js';
import { eventually } from './wait.js';

export function startMember(redis: Redis, name: string, options: GatewayOptions): Promise<Gateway> {
  const set = { 'cluster.redis-url': redis.url(), 'cluster.gateway-name': name, ...options.set };
  return startGateway({ ...options, set });
}

export async function seesMembers(gateway: Gateway, names: string[]) {
  const ask = () => gateway.query("SELECT gateway FROM sluice.gateways WHERE state = 'joined' ORDER BY 1");
  await eventually(async () => (await ask()).map((row) => row.gateway), names);
}

export async function napsOn(server: Endpoint) {
  const [row] = await server.query("SELECT count(*)::int AS n FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
  return row.n;
}

/** A statement that notes, on the server's own clock, when it ran. */
export const NAP = 'INSERT INTO naps SELECT clock_timestamp(), nap($1), $2';
export const NAP_SCHEMA = `
  CREATE TABLE naps (began timestamptz, ended timestamptz, gateway text);
  CREATE FUNCTION nap(seconds float) RETURNS timestamptz LANGUAGE sql
    AS 'SELECT pg_sleep(seconds); SELECT clock_timestamp()'`;

/** The most naps that ever overlapped. */
export async function mostAtOnce(server: Endpoint) {
  const [row] = await server.query(`
    SELECT max(depth)::int AS most FROM (
      SELECT sum(step) OVER (ORDER BY at, step) AS depth
      FROM (SELECT began AS at, 1 AS step FROM naps UNION ALL SELECT ended, -1 FROM naps) steps) depths`);
  return row.most;
}

/** Clients that nap through a gateway without a pause, and come back when it does. */
export function napThrough(gateway: Gateway, name: string, { clients = 4, seconds = 0.02 } = {}) {
  const load = { done: 0, errors: [], isOver: false };
  async function work() {
    while (!load.isOver) {
      let client: pg.Client | undefined;
      try {
        client = await gateway.connect();
        for (; !load.isOver; load.done++) await client.query(NAP, [seconds, name]);
      } catch (error) {
        load.errors.push(error.message);
        await sleep(100);
      } finally {
        await client?.end();
      }
    }
  }
  const working = Promise.all(Array.from({ length: clients }, work));
  return {
    errors: load.errors,
    async completes(count: number) {
      const goal = load.done + count;
      await eventually(() => load.done >= goal, true);
    },
    async stop() {
      load.isOver = true;
      await working;
    },
  };
}
