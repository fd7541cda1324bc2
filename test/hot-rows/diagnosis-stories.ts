import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { serverUrl } from '../../src/config/backend-url.js';
import { buildReport } from '../../src/hot-rows/diagnosis/build-report.js';
import { LEAST_PAUSE_MS, readLocks } from '../../src/hot-rows/diagnosis/read-locks.js';
import type { LockReport } from '../../src/hot-rows/diagnosis/report.js';
import { sluice } from '../support/command.js';
import type { Endpoint, Login } from '../support/endpoint.js';
import { type Gateway, startGateway } from '../support/gateway.js';
import { MysqlEndpoint } from '../support/mysql-endpoint.js';
import { POOL_SIZE } from '../support/stack.js';
import { ALICE } from '../support/stage.js';
import { eventually, PATIENCE_MS } from '../support/wait.js';

type Side = Endpoint | MysqlEndpoint;
type Server = Side & { stop(): Promise<void> };

export const INCREMENT = 'UPDATE counters SET n = n + 1 WHERE id = 1';
export const SCHEMA = `CREATE TABLE counters (id int PRIMARY KEY, name varchar(20) UNIQUE, n int, note varchar(200));
  INSERT INTO counters VALUES (1, 'home', 0, ''), (2, 'about', 0, ''), (3, 'shop', 0, '')`;

export interface Session {
  /** As the other side told it at login. */
  readonly pid: number;
  run(...statements: string[]): Promise<void>;
  /** Sends a statement that is going to wait. */
  start(sql: string): Promise<unknown>;
}

export interface Scene {
  readonly server: Side;
  readonly gateway: Gateway;
  /** The gateway's port for this protocol. */
  readonly front: Side;
  /** It ends with the test, once its statement has. */
  open(side: Side, login?: Partial<Login>): Promise<Session>;
  /** The first report that has so many waiters. */
  reportOf(waiting: number, login?: Partial<Login>): Promise<LockReport>;
}

/** `prepare` starts a server with `SCHEMA`, which alice may use. */
export function useScene(prepare: () => Promise<Server>): Scene {
  let server: Server;
  let gateway: Gateway;
  const ends: (() => Promise<unknown>)[] = [];
  beforeAll(async () => {
    server = await prepare();
    gateway = await startGateway({ backend: server, set: { 'lock-wait.check-interval': '200ms', [POOL_SIZE]: 7 } });
  });
  afterEach(async () => {
    await Promise.all(ends.splice(0).map((end) => end()));
    gateway.assertSound();
  });
  afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));

  return {
    get server() {
      return server;
    },
    get gateway() {
      return gateway;
    },
    get front() {
      return server instanceof MysqlEndpoint ? gateway.mysql : gateway;
    },
    async open(side, login = {}) {
      const client = await side.connect({ ...ALICE, ...login });
      const query = (sql: string) => (client as { query(sql: string): Promise<unknown> }).query(sql);
      let last: Promise<unknown> = Promise.resolve();
      ends.push(() => last.then(() => client.end()).catch(() => {}));
      return {
        pid: 'threadId' in client ? client.threadId : (client as unknown as { processID: number }).processID,
        async run(...statements) {
          for (const sql of statements) await query(sql);
        },
        start(sql) {
          last = query(sql).catch((error: unknown) => error);
          return last;
        },
      };
    },
    async reportOf(waiting, login) {
      const view = { redact: false, heldRows: [], clientOn: () => undefined, holderOf: () => undefined };
      const deadline = Date.now() + PATIENCE_MS;
      for (;;) {
        await new Promise((resolve) => setTimeout(resolve, LEAST_PAUSE_MS));
        const report = buildReport(await readLocks(serverUrl.parse(server.url(login), '.'), true), view);
        if (report.waiting !== waiting && Date.now() < deadline) continue;
        expect(report.waiting).toBe(waiting);
        return report;
      }
    },
  };
}

/** An idle transaction that holds the row, and others that wait for it. */
export async function blockRow(scene: Scene, side: Side, waiters: number, login?: Partial<Login>) {
  const holder = await scene.open(side, login);
  await holder.run('BEGIN', INCREMENT);
  const waiting = await Promise.all(Array.from({ length: waiters }, () => scene.open(side, login)));
  return { holder, waiting, answers: waiting.map((session) => session.start(INCREMENT)) };
}

/** What holds on every server. `table` is the name of `counters` in a report. */
export function defineStories(scene: Scene, table: string): void {
  const alerts = () => scene.front.query('SELECT kind, message FROM sluice.alerts');

  test('counts each waiter once, and walks the chain to its idle root', async () => {
    const middle = await scene.open(scene.server);
    await middle.run('BEGIN', 'UPDATE counters SET n = 0 WHERE id = 2');
    const { holder, waiting } = await blockRow(scene, scene.server, 6);
    void middle.start(INCREMENT);
    void (await scene.open(scene.server)).start('SELECT * FROM counters WHERE id = 2 FOR UPDATE');
    const { chains } = await scene.reportOf(8);
    expect(chains).toHaveLength(1);
    expect(chains[0]).toMatchObject({
      root: { serverPid: holder.pid, state: 'idle', user: 'alice' },
      target: { kind: 'row', table, row: 'id = 1' },
      isCycle: false,
    });
    const pids = chains[0]?.waiters.map(({ session }) => session.serverPid);
    expect(pids).toEqual(expect.arrayContaining([middle.pid, ...waiting.map(({ pid }) => pid)]));
    expect(chains[0]?.waiters.map(({ target }) => target.row)).toContain('id = 2');
  });

  test('the command reports waiters, root, deadlocks and remedy in that order, as harmless text', async () => {
    const { holder } = await blockRow(scene, scene.server, 1);
    const sql = "UPDATE counters SET note = 'postgres://u:hunter2@h/d' WHERE id = 1 AND name <> '\u001b[2J'";
    void (await scene.open(scene.server)).start(sql);
    await scene.reportOf(2);
    const { status, stdout } = sluice(['diagnose', '--backend', scene.server.url()]);
    expect(status).toBe(0);
    const chain = `2 wait for row id = 1 of ${table}, behind session ${holder.pid}, which is idle`;
    expect(stdout).toMatch(
      new RegExp(`^2 transactions wait.*${chain}.*Deadlocks.*: 0.*Remedy.*merged.*window.*shard.*redis`, 's'),
    );
    expect(stdout).toContain("name <> '\\u001b[2J'");
    expect(stdout).not.toContain('hunter2');
    const redacted = sluice(['diagnose', '--backend', scene.server.url(), '--format', 'json', '--redact-literals']);
    expect(JSON.parse(redacted.stdout)).toMatchObject({ waiting: 2, chains: [{ target: { table, row: null } }] });
    expect(redacted.stdout).toContain('update counters set note = ? where id = ? and name <> ?');
    expect(redacted.stdout).not.toContain('id = 1');
  });

  test('the table names clients while the pool is full, and the alert begins past five waiters', async () => {
    const { front, gateway } = scene;
    const holder = await scene.open(front);
    await holder.run('BEGIN', INCREMENT);
    const block = async () => {
      const session = await scene.open(front);
      void session.start("UPDATE counters SET note = 'x' WHERE id + 0 = 1");
      return session.pid;
    };
    const pids = await Promise.all(Array.from({ length: 5 }, block));
    const waits = () =>
      front.query('SELECT total_waiting, root_pid, pid, root_query FROM sluice.lock_waits ORDER BY pid');
    const expected = () =>
      pids.sort().map((pid) => ({ total_waiting: pids.length, root_pid: holder.pid, pid, root_query: INCREMENT }));
    await eventually(waits, expected());
    expect(await alerts()).toEqual([]);

    pids.push(await block());
    await eventually(() => gateway.output.includes('6 transactions wait for a lock'), true);
    expect(await alerts()).toEqual([
      { kind: 'lock-waits', message: expect.stringContaining(`(client ${holder.pid})`) },
    ]);
    await Promise.all(Array.from({ length: 2 }, block));
    await eventually(() => front.query('SELECT waiting FROM sluice.pools WHERE waiting > 0'), [{ waiting: 2 }]);
    await eventually(async () => (await waits()).length, 6);
    for (const name of ['lock_waits', 'alerts'])
      expect(await front.query(`SELECT * FROM sluice.${name}`, [], ALICE)).toEqual([]);

    await holder.run('COMMIT');
    await eventually(alerts, []);
  });

  test('statements that the gateway holds for a blocked row count as waiters', async () => {
    const { holder } = await blockRow(scene, scene.server, 0);
    const clients = await Promise.all(Array.from({ length: 9 }, () => scene.open(scene.front)));
    const answers = clients.map((client) => client.start(INCREMENT));
    const sql = `SELECT total_waiting, CAST(root_server_pid AS INTEGER) AS root, row_key FROM sluice.lock_waits
      WHERE waits_in = 'gateway'`;
    const held = () => scene.front.query(sql);
    await eventually(held, [{ total_waiting: 9, root: holder.pid, row_key: 'id = 1' }]);
    expect(await alerts()).toHaveLength(1);
    await holder.run('COMMIT');
    await Promise.all(answers);
    await eventually(alerts, []);
  });

  test('advice on live traffic is counted, and each user sees only their own', async () => {
    const { front } = scene;
    const alice = await scene.open(front);
    const stamped = 'UPDATE counters SET n = n + 2, note = now() WHERE id = 3';
    const read = 'SELECT name FROM counters WHERE id = 3 FOR UPDATE';
    const write = "UPDATE counters SET name = 'shop' WHERE id = 3";
    await alice.run(stamped, stamped.replace('2', '5'), 'BEGIN', read, write, 'COMMIT', 'BEGIN', read, 'COMMIT', write);
    await front.query("UPDATE counters SET n = n - 1 WHERE name = 'shop'");
    const sql = `SELECT rule, usename, CAST(calls AS INTEGER) AS calls FROM sluice.advice
      WHERE query LIKE '%now%' OR query LIKE '%name%' ORDER BY calls DESC, rule`;
    const own = [
      { rule: 'row-increment', usename: 'alice', calls: 2 },
      { rule: 'timestamp-with-increment', usename: 'alice', calls: 2 },
      { rule: 'lock-then-update', usename: 'alice', calls: 1 },
    ];
    expect(await front.query(sql, [], ALICE)).toEqual(own);
    expect(await front.query(sql)).toEqual([...own, { rule: 'row-increment', usename: front.login.user, calls: 1 }]);
  });
}
