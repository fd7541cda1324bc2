import { expect } from 'vitest';
import type { MysqlClient } from '../../support/mysql/client.js';
import * as wire from '../../support/mysql/commands.js';
import type { Reply } from '../../support/mysql/reply.js';
import type { Stack } from '../../support/mysql/stack.js';
import type { Stage } from '../../support/mysql/stage.js';

/** A text, or a prepared statement and its values. */
export type Sent = string | readonly [sql: string, values: readonly wire.Parameter[]];

export const COUNTERS = `
  CREATE TABLE c (id int PRIMARY KEY, n bigint NOT NULL DEFAULT 0);
  INSERT INTO c (id) VALUES (1), (2);`;
export const BUMP = 'UPDATE c SET n = n + 1 WHERE id = 1';

export const times = <Item>(count: number, make: (index: number) => Item): Item[] =>
  Array.from({ length: count }, (_, index) => make(index));

/** As mysql2 binds every number. */
export const double = (value: number): wire.Typed => ({ type: 5, bytes: Buffer.from(Float64Array.of(value).buffer) });

export async function connectAll({ connect }: Stage, count: number, ...setUp: string[]): Promise<MysqlClient[]> {
  const clients: MysqlClient[] = [];
  for (let index = 0; index < count; index++) clients.push(await connect());
  for (const client of clients) await client.ok(...setUp);
  return clients;
}

/** Once the gateway has answered a later ping, it has read the command. */
export async function sendInTurn({ b }: Stage, client: MysqlClient, command: wire.Command | string): Promise<void> {
  client.send(command);
  await b.offRecord(() => b.ok(wire.PING));
}

/** The UPDATEs and INSERTs that the server has been sent. */
export async function writesSeen({ direct }: Stage): Promise<number> {
  const counts = await direct.rows("SHOW GLOBAL STATUS WHERE variable_name IN ('Com_update', 'Com_insert')");
  return counts.reduce((sum, [, count]) => sum + Number(count), 0);
}

export interface Race {
  readonly replies: Reply[];
  /** How many statements the server was sent for them. */
  readonly writes: number;
}

/**
 * Has each client run one statement, in order. Directly they run one after another. Through the gateway the first
 * waits for a lock on `table`, so that all the others meet behind it.
 */
export async function race(stage: Stage, clients: MysqlClient[], table: string, sent: Sent[]): Promise<Race> {
  const { direct, isDirect, running } = stage;
  const turns: [MysqlClient, wire.Command | string][] = [];
  for (const [index, each] of sent.entries()) {
    const client = clients[index] as MysqlClient;
    turns.push([client, typeof each === 'string' ? each : wire.execute(await client.prepare(each[0]), each[1])]);
  }
  const before = await writesSeen(stage);
  const replies: Reply[] = [];
  if (!isDirect) {
    await direct.ok('BEGIN', `SELECT * FROM ${table} FOR UPDATE`);
    for (const [index, [client, command]] of turns.entries()) {
      await sendInTurn(stage, client, command);
      if (index === 0) await running(1);
    }
    await direct.ok('COMMIT');
  }
  for (const [client, command] of turns) replies.push(await (isDirect ? client.ask(command) : client.read()));
  return { replies, writes: (await writesSeen(stage)) - before };
}

/** A race whose later statements must go as one. What each leaves in its session goes into the transcripts. */
export async function merge(stage: Stage, clients: MysqlClient[], table: string, sent: Sent[]): Promise<Reply[]> {
  const { replies, writes } = await race(stage, clients, table, sent);
  expect(writes, String(sent[0])).toBe(stage.isDirect ? sent.length : 2);
  for (const client of clients.slice(0, sent.length)) await client.ok('SELECT ROW_COUNT(), LAST_INSERT_ID()');
  return replies;
}

/** A column of `sluice.hot_rows`, for each of the story's rows in a table. */
export async function hotRows(stack: Stack, { database }: Stage, table: string, column: string): Promise<unknown[]> {
  const sql = `SELECT ${column} AS shown FROM sluice.hot_rows WHERE datname = ? AND table_name = ?`;
  return (await stack.gateway.mysql.query(sql, [database, table])).map(({ shown }) => shown);
}
