import type { Endpoint } from '../../support/endpoint.js';
import type { Reply } from '../../support/reply.js';
import type { WireClient } from '../../support/wire-client.js';

export type Act = (client: WireClient) => Promise<Reply>;

/** Starts each act once the gateway has read the one before. `idle` is a client that has nothing else to do. */
export async function inOrder(idle: WireClient, clients: WireClient[], acts: Act[]): Promise<Promise<Reply>[]> {
  const replies: Promise<Reply>[] = [];
  for (const [index, act] of acts.entries()) {
    replies.push(act(clients[index]));
    await idle.ok('BEGIN', 'ROLLBACK');
  }
  return replies;
}

export async function hotRow(gateway: Endpoint, database: string, table: string) {
  const [row] = await gateway.query(
    `SELECT sum(statements)::int AS statements, sum(updates)::int AS updates, sum(waiting)::int AS waiting,
       max(not_merged_because) AS reason
     FROM sluice.hot_rows WHERE datname = $1 AND table_name = $2`,
    [database, table],
  );
  return row;
}
