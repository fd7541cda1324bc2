import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ORMS } from '../hot-rows/merging/orms.js';
import { type Event, hasSerialOrder } from '../hot-rows/merging/serial-order.js';
import { type EngineName, onEachProtocol } from '../support/engines.js';
import { ALICE } from '../support/stage.js';

const ROUNDS = Number(process.env.SLUICE_TEST_SEEDS ?? 1) * 40;
const CLIENTS = 8;
const START = 12;

const operation = fc.record({
  kind: fc.constantFrom(
    ...['add', 'add', 'add', 'add and read', 'add and read', 'add and read', 'take', 'take', 'take', 'take'],
    ...['read', 'set', 'commit', 'roll back', 'cancel'],
  ),
  amount: fc.integer({ min: 1, max: 9 }),
  isBound: fc.boolean(),
});
const scripts = fc.array(fc.array(operation, { minLength: 3, maxLength: 3 }), {
  minLength: CLIENTS,
  maxLength: CLIENTS,
});

/** Runs a statement in which each `#` stands for the amount. Undefined if it failed, which must have had no effect. */
async function run(engine: EngineName, client, sql: string, { amount, isBound }) {
  const values = isBound ? (sql.match(/#/g) ?? []).map(() => amount) : [];
  let count = 0;
  const text = sql.replaceAll('#', () => (isBound ? (engine === 'mysql' ? '?' : `$${++count}`) : amount));
  if (engine === 'mysql') {
    const [result] = await client.connection[isBound ? 'execute' : 'query'](text, values).catch((error) => {
      expect(error.errno).toBe(1317);
      return [];
    });
    return result && { count: result.affectedRows, value: Number(result[0]?.[0] ?? result.insertId) };
  }
  const reply = await (isBound ? client.extended(text, values.map(String)) : client.query(text));
  // DuckDB fails a write that meets another, where a server would wait.
  expect([undefined, '57014', ...(engine === 'duckdb' ? ['40001'] : [])]).toContain(reply.code);
  return reply.code ? undefined : { count: Number(reply.tags[0].split(' ').at(-1)), value: Number(reply.column[0]) };
}

async function perform(engine: EngineName, client, op, diary: string[]): Promise<Event['step'] | undefined> {
  const { kind, amount } = op;
  const send = async (sql: string) => {
    const sentAt = performance.now();
    const answer = await run(engine, client, sql, op);
    diary.push(`${sentAt.toFixed(1)} to ${performance.now().toFixed(1)}: ${JSON.stringify({ ...op, answer })}`);
    return answer;
  };
  const ADD = 'UPDATE tally SET n = n + # WHERE id = 1';
  if (kind === 'read') {
    const { value } = await send('SELECT n FROM tally WHERE id = 1');
    return (n) => (n === value ? n : undefined);
  }
  if (kind === 'set') return (await send('UPDATE tally SET n = # WHERE id = 1')) && (() => amount);
  if (kind === 'take') {
    const answer = await send('UPDATE tally SET n = n - # WHERE id = 1 AND n >= #');
    return answer && ((n) => (answer.count === Number(n >= amount) ? n - answer.count * amount : undefined));
  }
  if (kind === 'add and read') {
    const answer = await send(
      engine === 'mysql' ? ADD.replace('n + #', 'LAST_INSERT_ID(n + #)') : `${ADD} RETURNING n`,
    );
    return answer && ((n) => (n + amount === answer.value ? answer.value : undefined));
  }
  const inTransaction = kind === 'commit' || kind === 'roll back';
  if (inTransaction) await client.ok('BEGIN');
  const [answer] = await Promise.all([send(ADD), kind === 'cancel' && client.cancel()]);
  if (answer) expect(answer.count).toBe(1);
  if (inTransaction) {
    await sleep(2);
    if ((await client.query(kind === 'commit' ? 'COMMIT' : 'ROLLBACK')).code || kind === 'roll back') return undefined;
  }
  return answer && ((n) => n + amount);
}

test('the check for a serial order rejects a lost update and a stale read', () => {
  const event = (sentAt: number, step: Event['step']) => ({ sentAt, answeredAt: sentAt + 1.5, step });
  const reads = (value: number) => (n: number) => (n === value ? n : undefined);
  const add = (n: number) => n + 1;
  expect(hasSerialOrder([event(0, add), event(1, reads(0)), event(3, reads(1))], 0)).toBe(true);
  expect(hasSerialOrder([event(0, add), event(2, reads(0))], 0)).toBe(false);
  expect(hasSerialOrder([event(0, add), event(1, add), event(4, reads(1))], 0)).toBe(false);
});

onEachProtocol((story, engine) => {
  const totalsOf = async (front, table: string) =>
    (await front.query(`SELECT statements, updates FROM sluice.hot_rows WHERE table_name = '${table}'`)).map(
      ({ statements, updates }) => Number(statements) - Number(updates),
    );

  story('some serial order explains every answer and the final row', async ({ a, connect, front }) => {
    await a.ok('CREATE TABLE tally (id int PRIMARY KEY, n bigint NOT NULL)', 'INSERT INTO tally VALUES (1, 0)');
    const clients = await Promise.all(Array.from({ length: CLIENTS }, () => connect()));
    for (const round of fc.sample(scripts, { seed: 5, numRuns: ROUNDS })) {
      await a.ok(`UPDATE tally SET n = ${START} WHERE id = 1`);
      const events: Event[] = [];
      const diary: string[] = [];
      const record = async (client, op) => {
        const sentAt = performance.now();
        const step = await perform(engine, client, op, diary);
        if (step) events.push({ sentAt, answeredAt: performance.now(), step });
      };
      await Promise.all(
        round.map(async (script, index) => {
          for (const op of script) await record(clients[index], op);
        }),
      );
      await record(a, { kind: 'read' });
      expect(hasSerialOrder(events, START), diary.join('\n')).toBe(true);
    }
    expect((await totalsOf(front, 'tally'))[0]).toBeGreaterThan(ROUNDS);
  });

  for (const [name, open] of Object.entries(ORMS)) {
    story(`merges the increments of ${name}`, async ({ a, front }) => {
      const table = name.toLowerCase();
      const time = { postgres: 'timestamptz', duckdb: 'timestamp', mysql: 'datetime' }[engine];
      await a.ok(
        `CREATE TABLE ${table} (id int PRIMARY KEY, views int NOT NULL, updated_at ${time}, deleted_at ${time})`,
        `INSERT INTO ${table} (id, views) VALUES (1, 0)`,
      );
      const login = { host: front.host, port: front.port, database: front.login.database, ...ALICE };
      const orm = await open(engine === 'mysql' ? 'mysql' : 'postgres', login, table);
      try {
        const seen = await Promise.all(Array.from({ length: 300 }, () => orm.increment()));
        const returned = seen.filter((value) => value !== undefined);
        expect(new Set(returned).size).toBe(returned.length);
      } finally {
        await orm.close();
      }
      expect(await a.value(`SELECT views FROM ${table} WHERE id = 1`)).toBe('300');
      expect((await totalsOf(front, table))[0]).toBeGreaterThan(30);
    });
  }
});
