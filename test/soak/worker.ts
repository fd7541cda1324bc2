import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Dice } from '../support/dice.js';
import { ALICE, BOB } from '../support/stage.js';
import type { Books } from './books.js';
import { ACCOUNTS, BALANCE, COUNTERS, type Engine, SECRETS, secretOf, type World } from './world.js';

const ANSWER_WITHIN_MS = 60_000;
const STEPS_OF_A_CONNECTION = 200;

/** One application thread. It connects again after an error, as a pool would. */
export class Worker {
  steps = 0;
  socket: Socket | undefined;
  readonly done: Promise<void>;
  private readonly dice: Dice;
  private isStopped = false;
  private query: (sql: string, values?: unknown[]) => Promise<Record<string, unknown>[]>;
  private user: string;
  /** What it has set on this connection. */
  private mark: string | undefined;

  constructor(
    readonly name: string,
    private readonly gateway: string,
    private readonly engine: Engine,
    private readonly world: World,
    private readonly books: Books,
  ) {
    this.dice = new Dice(name);
    this.done = this.run();
  }

  stop(): Promise<void> {
    this.isStopped = true;
    return this.done;
  }

  private async run(): Promise<void> {
    const { dice, books } = this;
    const steps = [
      ...[this.insert, this.increment, this.increment, this.pointRead, this.pointRead, this.checkState, this.setState],
      ...[this.transfer, this.sumAccounts, this.slowRead, this.rollBack],
    ];
    while (!this.isStopped) {
      try {
        await this.inTime('a login', this.connect());
        for (let left = dice.below(STEPS_OF_A_CONNECTION); left >= 0 && !this.isStopped; left--) {
          await (dice.below(150) === 0 ? this.largeRead : dice.pick(steps)).call(this);
          this.steps++;
          await sleep(dice.below(60));
        }
      } catch (error) {
        books.countError(error);
        await sleep(100);
      }
      this.socket?.destroy();
    }
  }

  private async connect(): Promise<void> {
    const login = this.dice.pick([ALICE, BOB]);
    const gateway = this.world.gateways[this.gateway];
    const isMysql = this.engine === 'mysql';
    const database = { postgres: 'postgres', mysql: 'app', duckdb: 'sluice@duck' }[this.engine];
    const client = await (isMysql ? gateway.mysql : gateway).connect({ ...login, database });
    this.socket = client.connection.stream;
    this.user = login.user;
    this.mark = undefined;
    const send = async (sql, values) => {
      if (isMysql) return (await (values ? client.execute(sql, values) : client.query(sql)))[0];
      const name = values && this.dice.below(2) === 0 ? sql.slice(0, 60) : undefined;
      return (await client.query({ text: sql.replace('?', '$1'), values, name })).rows;
    };
    this.query = (sql, values) => {
      this.books.statements++;
      return this.inTime(sql, send(sql, values));
    };
  }

  private async inTime<Result>(what: string, work: Promise<Result>): Promise<Result> {
    let timer: NodeJS.Timeout;
    const late = new Promise<never>((_, reject) => {
      timer = setTimeout(() => {
        this.expect(false, `no answer to ${what}`);
        reject(new Error('no answer'));
      }, ANSWER_WITHIN_MS);
    });
    return Promise.race([work, late]).finally(() => clearTimeout(timer));
  }

  private expect(holds: boolean, what: string): void {
    this.books.expect(holds, () => `${this.name}: ${what}`);
  }

  /** As a literal or as a parameter. */
  private withValue(sql: string, value: string | number) {
    return this.dice.below(2) === 0 ? this.query(sql, [value]) : this.query(sql.replace('?', `'${value}'`));
  }

  private insert() {
    return this.books.write(this.engine, (token) => this.withValue('INSERT INTO ledger VALUES (?)', token));
  }

  private async increment() {
    const { books, engine } = this;
    const table = this.gateway === 'lone' ? this.dice.pick(COUNTERS) : 'merged';
    await books.increment(engine, table, this.withValue(`UPDATE ${table} SET n = n + 1 WHERE id = ?`, 1));
    // A gateway that starts before its Redis cannot know what Redis holds.
    if (this.dice.below(10) > 0 || table === 'in_redis') return;
    const least = books.countsOf(engine, table).acknowledged;
    const [{ n }] = await this.query(`SELECT n FROM ${table} WHERE id = 1`);
    this.expect(Number(n) >= least, `${table} read ${n} after ${least} acknowledged increments`);
  }

  private async pointRead() {
    const id = this.dice.below(SECRETS);
    const rows = await this.withValue('SELECT secret FROM secrets WHERE id = ?', id);
    this.expect(rows.length === 1 && rows[0].secret === secretOf(id), `row ${id} was ${JSON.stringify(rows)}`);
  }

  private async setState() {
    const mark = `${this.name} ${this.steps}`;
    await this.query(
      `SET ${{ postgres: 'app.mark', mysql: '@mark', duckdb: 'application_name' }[this.engine]} = '${mark}'`,
    );
    this.mark = mark;
  }

  private async checkState() {
    const read = {
      postgres: "SELECT current_setting('app.mark', true) AS mark, current_user AS who",
      mysql: 'SELECT @mark AS mark, current_user() AS who',
      duckdb: 'SHOW application_name',
    };
    const [{ application_name, mark = application_name, who = this.user }] = await this.query(read[this.engine]);
    const isOwn = `${mark ?? ''}` === (this.mark ?? '') && `${who}`.startsWith(this.user);
    this.expect(isOwn, `as ${this.user} with "${this.mark}" it saw ${who} with "${mark}"`);
  }

  private transfer() {
    const [from, to] = [this.dice.below(ACCOUNTS), this.dice.below(ACCOUNTS)].sort((a, b) => a - b);
    return this.books.write(this.engine, async (token) => {
      await this.query('BEGIN');
      await this.withValue('UPDATE accounts SET balance = balance - 3 WHERE id = ?', from);
      await this.withValue('INSERT INTO ledger VALUES (?)', token);
      await this.withValue('UPDATE accounts SET balance = balance + 3 WHERE id = ?', to);
      await this.query('COMMIT');
    });
  }

  private async rollBack() {
    for (const sql of ['BEGIN', "INSERT INTO ledger VALUES ('rolled back')", 'ROLLBACK']) await this.query(sql);
  }

  private async sumAccounts() {
    const [{ total }] = await this.query("SELECT sum(balance) AS total FROM accounts /*work='slow'*/");
    this.expect(Number(total) === ACCOUNTS * BALANCE, `the accounts summed to ${total}`);
  }

  private async slowRead() {
    const nap = { postgres: 'pg_sleep(0.02)::text', mysql: 'SLEEP(0.02)', duckdb: '0' }[this.engine];
    const [{ name }] = await this.query(`SELECT '${this.name}' AS name, ${nap} AS nap /*work='slow'*/`);
    this.expect(name === this.name, `it got the answer of ${name}`);
  }

  /** It stalls, so that the result is spooled. */
  private async largeRead() {
    const tag = `${this.name} ${this.steps};`;
    const reading = this.query(`SELECT id, repeat('${tag}', 600) AS body FROM secrets ORDER BY id`);
    const { socket } = this;
    socket.pause();
    setTimeout(() => socket.resume(), 300);
    const rows = await reading;
    const isWhole = rows.length === SECRETS && rows.every(({ id, body }, at) => id === at && body === tag.repeat(600));
    this.expect(isWhole, `a large result of ${rows.length} rows was not its own`);
  }
}
