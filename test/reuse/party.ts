import type { Socket } from 'node:net';
import type { Desk, EngineName } from '../support/engines.js';
import type { MysqlTalker } from '../support/mysql-talker.js';
import type { Reply } from '../support/reply.js';
import { eventually } from '../support/wait.js';
import type { Startup, WireClient } from '../support/wire-client.js';

export type Stories = (test: (title: string, story: (desk: Desk) => Promise<void>) => void, engine: EngineName) => void;

/** The time at which the server began the statement, which tells one execution from another. */
export const STARTED: Readonly<Record<EngineName, string>> = { postgres: 'now()', duckdb: 'now()', mysql: 'now(6)' };

export function crowd({ connect }: Desk, size: number, startup?: Startup): Promise<WireClient[]> {
  return Promise.all(Array.from({ length: size }, () => connect(startup)));
}

export function setQueue({ admin }: Desk, key: string, value: string | number): Promise<unknown> {
  return admin.ok(`CALL hg_set_query_queue_property('q', '${key}', '${value}')`);
}

/** Waits until exactly so many statements are at a stage. */
export function atStage({ admin }: Desk, stage: string, count: number): Promise<void> {
  const sql = `SELECT count(*) FROM hg_stat_activity WHERE usename = 'alice' AND state = 'active' AND running_info LIKE '%"${stage}"%'`;
  return eventually(() => admin.value(sql), `${count}`);
}

/** Sends the statements in order while the queue `q` is shut, and then lets one run at a time. */
export async function lineUp(desk: Desk, asks: readonly (() => Promise<Reply>)[]): Promise<Promise<Reply>[]> {
  await setQueue(desk, 'max_concurrency', 0);
  const [first, ...rest] = asks as [() => Promise<Reply>];
  const replies = [first()];
  await atStage(desk, 'queued', 1);
  replies.push(...rest.map((ask: () => Promise<Reply>) => ask()));
  await atStage(desk, 'queued', asks.length);
  await setQueue(desk, 'max_concurrency', 1);
  return replies;
}

export async function together(desk: Desk, asks: readonly (() => Promise<Reply>)[]): Promise<Reply[]> {
  return Promise.all(await lineUp(desk, asks));
}

export function each(clients: readonly WireClient[], sql: string): (() => Promise<Reply>)[] {
  return clients.map((client) => () => client.query(sql));
}

export async function metric({ gateway }: Desk, name: string, label = ''): Promise<number> {
  const lines = (await (await fetch(`http://${gateway.host}:${gateway.httpPort}/metrics`)).text()).split('\n');
  const line = lines.find((text) => text.startsWith(`sluice_${name}`) && text.includes(label));
  return Number(line?.split(' ').at(-1) ?? 0);
}

/** Returns a function that says how many statements have been answered by another's execution since it last did. */
export async function sharedCounter(desk: Desk): Promise<() => Promise<number>> {
  const total = (): Promise<number> => metric(desk, 'shortcuts_total', 'shared_result');
  let before = await total();
  return async () => {
    const earlier = before;
    before = await total();
    return before - earlier;
  };
}

export function socketOf(client: WireClient): Socket {
  return client.socket ?? (client as unknown as MysqlTalker).connection.connection.stream;
}

/** Makes reads of `items` wait on the server. Returns the release. */
export async function lockItems(desk: Desk, engine: EngineName): Promise<() => Promise<unknown>> {
  const holder = await desk.connect({ ...desk.gateway.login });
  await holder.ok(...(engine === 'mysql' ? ['LOCK TABLES items WRITE'] : ['BEGIN', 'LOCK TABLE items']));
  return () => holder.ok(engine === 'mysql' ? 'UNLOCK TABLES' : 'COMMIT');
}
