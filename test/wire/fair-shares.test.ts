import { expect } from 'vitest';
import { POOL_SIZE, useStack } from '../support/stack.js';
import { BOB } from '../support/stage.js';
import type { WireClient } from '../support/wire-client.js';

const { withOwnGateway } = useStack({ schema: 'CREATE TABLE orders (id serial PRIMARY KEY, n int)' });
const WAIT = { 'pool.wait-timeout': '3s' };

/** Every client repeats the statement until `work` is done. */
async function amid<Result>(clients: WireClient[], sql: string, work: () => Promise<Result>): Promise<Result> {
  let done = false;
  let rounds = 0;
  let warm = (): void => {};
  const warmed = new Promise<void>((resolve) => {
    warm = resolve;
  });
  const loops = clients.map(async (client) => {
    while (!done) {
      await client.query(sql);
      if (++rounds === 3 * clients.length) warm();
    }
  });
  await warmed;
  const result = await work();
  done = true;
  await Promise.all(loops);
  return result;
}

withOwnGateway(
  'a busy account does not shut another out of max-connections',
  { set: { ...WAIT, 'warehouse.init_warehouse.max-connections': 16 } },
  async ({ connect, crowd }) => {
    const bob = await connect(BOB);
    const reply = await amid(await crowd(40), 'SELECT pg_sleep(0.02)', () => bob.query('SELECT count(*) FROM notes'));
    expect(reply.errorText).toBeUndefined();
  },
);

withOwnGateway(
  'clients that keep inserting do not keep their connections from a waiter',
  { set: { ...WAIT, [POOL_SIZE]: 2 } },
  async ({ a, b, crowd }) => {
    const insert = 'INSERT INTO orders (n) VALUES (1), (2)';
    await a.ok(insert, 'SELECT lastval()');
    const reply = await amid(await crowd(2), insert, () => b.query('SELECT count(*) FROM notes'));
    expect(reply.errorText).toBeUndefined();
  },
);
