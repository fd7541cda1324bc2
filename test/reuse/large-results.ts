import { createHash } from 'node:crypto';
import { expect } from 'vitest';
import type { Desk } from '../support/engines.js';
import type { Reply } from '../support/reply.js';
import { eventually } from '../support/wait.js';
import type { WireClient } from '../support/wire-client.js';
import { crowd, each, lineUp, metric, type Stories, setQueue, sharedCounter, socketOf, together } from './party.js';

/** 16 MB, which is more than the kernel buffers for a client that does not read. */
const LARGE = `SELECT repeat(concat(a.name, b.name, c.name, d.name, e.name), 35000) FROM items a, items b, items c, items d, items e
  ORDER BY a.id, b.id, c.id, d.id, e.id`;
const SMALLER = LARGE.replace('35000', '1000');

const digestOf = ({ column }: Reply): string =>
  `${column.length} ${createHash('md5').update(column.join()).digest('hex')}`;
const ended = (desk: Desk, outcome: string): Promise<number> => metric(desk, 'shared_executions_total', `"${outcome}"`);

export const largeResults: Stories = (test) => {
  test('clients that do not read, the first among them, hold up no other', async (desk) => {
    const [first, slow, prompt] = (await crowd(desk, 3)) as WireClient[];
    const shared = await sharedCounter(desk);
    await desk.queue(1, -1);
    for (const client of [first, slow]) socketOf(client).pause();
    const replies = await lineUp(desk, each([first, slow, prompt], LARGE));
    const expected = digestOf(await (replies[2] as Promise<Reply>));
    expect([expected.split(' ')[0], await desk.a.value('SELECT count(*) FROM items')]).toEqual(['32', '2']);
    expect(await metric(desk, 'shared_result_bytes')).toBeGreaterThan(16e6);
    for (const client of [first, slow]) socketOf(client).resume();
    expect([(await Promise.all(replies)).map(digestOf), await shared()]).toEqual([[expected, expected, expected], 2]);
  });

  test('the others go on without a first client that is cte_max_prefetch_queue_size pages behind', async (desk) => {
    const [first, other] = (await crowd(desk, 2)) as WireClient[];
    const before = await ended(desk, 'slow_reader');
    await desk.queue(1, -1);
    await setQueue(desk, 'cte_max_prefetch_queue_size', 4);
    socketOf(first).pause();
    const replies = await lineUp(desk, each([first, other], LARGE));
    await setQueue(desk, 'max_concurrency', 2);
    expect([(await replies[1])?.rows.length, await ended(desk, 'slow_reader')]).toEqual([32, before + 1]);
    first.vanish();
    await Promise.allSettled(replies);
  });

  test('a result beyond cte_max_queue_size pages is run by each, unless it may spill', async (desk) => {
    const [clients, shared] = [await crowd(desk, 3), await sharedCounter(desk)];
    const expected = digestOf(await desk.a.ok(SMALLER));
    const ask = async (): Promise<unknown[]> => [
      (await together(desk, each(clients, SMALLER))).map(digestOf),
      await shared(),
    ];
    const spilled = (): Promise<number> => metric(desk, 'spill_written_bytes_total');
    const [tooLarge, spilledBefore] = [await ended(desk, 'too_large'), await spilled()];
    await desk.queue(1, -1);
    await setQueue(desk, 'cte_max_queue_size', 2);
    expect([await ask(), await ended(desk, 'too_large')]).toEqual([[[expected, expected, expected], 0], tooLarge + 1]);
    await setQueue(desk, 'cte_max_queue_size', 1024);
    for (const name of ['spill_enabled', 'spill_reuse_tablescan']) await setQueue(desk, name, 'true');
    expect([await ask(), await spilled()]).toEqual([[[expected, expected, expected], 2], spilledBefore]);
    await setQueue(desk, 'spill_threshold_reuse_tablescan', 0);
    expect(await ask()).toEqual([[expected, expected, expected], 2]);
    await eventually(async () => (await spilled()) > spilledBefore, true);
    await eventually(
      async () => [await metric(desk, 'shared_result_bytes'), await metric(desk, 'spill_bytes')],
      [0, 0],
    );
  });
};
