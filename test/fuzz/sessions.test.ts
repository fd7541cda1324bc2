import { once } from 'node:events';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { Dice } from '../support/dice.js';
import { onEachProtocol } from '../support/engines.js';
import * as pg from '../support/messages.js';
import { MysqlClient } from '../support/mysql/client.js';
import * as my from '../support/mysql/commands.js';
import { frame } from '../support/mysql/socket.js';
import { ALICE } from '../support/stage.js';
import { eventually } from '../support/wait.js';
import { EFFORT, mutate } from './mutate.js';
import { STATEMENTS } from './statements.js';

const SESSIONS = 25 * EFFORT;
const PREPARED = [
  'SELECT name FROM items WHERE id = ?',
  'UPDATE items SET id = id + 0 WHERE id = ?',
  'SELECT running FROM sluice.queues WHERE waiting < ?',
];

/** Damage goes into bodies, and seldom into the framing, after which nothing more is read. */
function postgresExchange(dice: Dice): Buffer[] {
  const sql = dice.pick(PREPARED).replace('?', '$1');
  const binary = { parameterFormats: [1], resultFormats: [1], portal: 'p' };
  const messages = dice.pick([
    [pg.query(dice.pick(STATEMENTS))],
    [pg.query(dice.pick(STATEMENTS))],
    [pg.parse('', dice.pick(STATEMENTS)), pg.bind(), pg.describePortal(), pg.execute(), pg.SYNC],
    [pg.parse('', sql), pg.bind('', ['1']), pg.describePortal(), pg.execute(), pg.SYNC],
    [
      pg.parse('s', sql, [23]),
      pg.describeStatement('s'),
      pg.bind('s', [pg.int32(1)], binary),
      pg.execute('p', 1),
      pg.FLUSH,
      pg.closeStatement('s'),
      pg.SYNC,
    ],
    [pg.query('COPY notes FROM STDIN'), pg.copyData('1\n2\n'), pg.COPY_DONE, pg.SYNC],
    [pg.functionCall(1598, [])],
  ]);
  const victim = dice.below(messages.length);
  return messages.map((message, index) => {
    if (index !== victim || (message.length <= 5 && dice.below(4) > 0)) return message;
    if (dice.below(200) === 0) return mutate(dice, message);
    const type = message.toString('latin1', 0, 1);
    if (type !== 'Q') return pg.message(type, mutate(dice, message.subarray(5), STATEMENTS));
    return pg.query(mutate(dice, message.subarray(5, -1), STATEMENTS).filter((byte) => byte > 0));
  });
}

function mysqlExchange(dice: Dice, statements: my.Statement[]): Buffer[] {
  const statement = dice.pick(statements);
  const value = dice.pick<my.Parameter>([1, '1', 1.5, null, { type: 12, bytes: Buffer.of(4, 228, 7, 1, 1) }]);
  const commands = dice.pick([
    [my.query(dice.pick(STATEMENTS))],
    [my.query(dice.pick(STATEMENTS))],
    [my.prepare(dice.pick(STATEMENTS))],
    [my.execute(statement, [value])],
    [my.execute(statement, [value], { cursor: true }), my.fetch(statement, 1), my.reset(statement)],
    [my.longData(statement, 0, '1'), my.execute(statement, [my.LONG_DATA])],
    [dice.pick([my.initDb('app'), my.fieldList('items'), my.setOption(0)])],
  ]);
  const victim = dice.below(commands.length);
  return commands.flatMap(({ payload }, index) => {
    const body = index === victim ? mutate(dice, payload.subarray(1), STATEMENTS) : payload.subarray(1);
    return frame(Buffer.concat([payload.subarray(0, 1), body]), 0);
  });
}

async function pour(socket: Socket, exchanges: Buffer[], goodbye: Buffer): Promise<void> {
  socket.removeAllListeners('data').resume();
  socket.write(Buffer.concat([...exchanges, goodbye]));
  // With its framing damaged, the gateway rightly waits for more.
  await Promise.race([once(socket, 'close').catch(() => {}), sleep(1000)]);
  socket.destroy();
}

onEachProtocol((test, engine) => {
  test('damaged messages cause no fault, reach no other client, and leave nothing behind', async (desk) => {
    const { admin, a, front, gateway } = desk;
    await desk.queue(2, -1);
    await a.ok('CREATE TABLE untouched (id int PRIMARY KEY, name text)', "INSERT INTO untouched VALUES (1, 'one')");
    for (let session = 0; session < SESSIONS; session++) {
      const dice = new Dice(`${engine} ${session}`);
      const many = (exchange: () => Buffer[]) => Array.from({ length: 12 }, exchange).flat();
      if (engine === 'mysql') {
        const client = await MysqlClient.connect(front, ALICE);
        const statements = [];
        for (const sql of PREPARED) statements.push(await client.prepare(sql));
        await pour(
          client.link.socket,
          many(() => mysqlExchange(dice, statements)),
          frame(my.QUIT.payload, 0)[0],
        );
      } else {
        const { socket } = await desk.connect();
        await pour(
          socket,
          many(() => postgresExchange(dice)),
          Buffer.concat([pg.SYNC, pg.TERMINATE]),
        );
      }
      expect(gateway.takeFaults(), `session ${session}`).toEqual([]);
      expect(await a.value('SELECT name FROM untouched WHERE id = 1'), `session ${session}`).toBe('one');
    }
    await eventually(() => admin.value('SELECT sum(running + waiting) FROM sluice.queues'), '0');
    await eventually(() => admin.value("SELECT count(*) FROM hg_stat_activity WHERE usename = 'alice'"), '2');
  });
});
