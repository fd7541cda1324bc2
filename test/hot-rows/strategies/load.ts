import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../support/wait.js';
import type { WireClient } from '../../support/wire-client.js';
import type { Counter } from './rig.js';

const RECONNECT_MS = 25;
const ROWS = [1, 2];

interface Row {
  readonly id: number;
  sent: number;
  acknowledged: number;
}

const newRow = (id: number): Row => ({ id, sent: 0, acknowledged: 0 });

/** Clients that increment two rows until they are stopped, and connect again after any error. */
export class Load {
  readonly errors: string[] = [];
  /** Reads that missed an increment which had been acknowledged before them. */
  readonly staleReads: string[] = [];
  private readonly rows = ROWS.map(newRow);
  private isStopped = false;
  private readonly clients: Promise<void>[];

  constructor(
    private readonly open: () => Promise<WireClient>,
    private readonly counter: Counter,
  ) {
    const alone = (client: WireClient, row: Row) => this.increment(client, row, [counter.increment(row.id)]);
    const inTransaction = (client: WireClient, row: Row) =>
      this.increment(client, row, ['BEGIN', counter.increment(row.id), 'COMMIT']);
    const readingBack = (client: WireClient, row: Row) =>
      this.increment(client, row, ['BEGIN', counter.increment(row.id), counter.select(row.id), 'COMMIT']);
    const reading = (client: WireClient, row: Row) => this.read(client, row);
    this.clients = [...Array(4).fill(alone), inTransaction, readingBack, reading].map((step) => this.serve(step));
  }

  get acknowledged(): number {
    return this.rows.reduce((sum, row) => sum + row.acknowledged, 0);
  }

  /** Waits for this many more acknowledgements, however slowly they come. */
  async advance(count: number): Promise<void> {
    for (const goal = this.acknowledged + count; this.acknowledged < goal; ) {
      const before = this.acknowledged;
      await eventually(() => this.acknowledged > before || this.errors.at(-1), true);
    }
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    await Promise.all(this.clients);
  }

  /** The rows that hold less than was acknowledged or more than was sent. In a sum, one could hide the other. */
  async wrongRows(direct: WireClient): Promise<object[]> {
    const { rows } = await direct.ok(`SELECT id, cnt FROM ${this.counter.name}`);
    const counts = new Map(rows.map(([id, cnt]) => [Number(id), Number(cnt)]));
    const untouched = [...counts.keys()].filter((id) => !ROWS.includes(id)).map(newRow);
    return [...this.rows, ...untouched]
      .map((row) => ({ ...row, stored: counts.get(row.id) }))
      .filter(({ stored, acknowledged, sent }) => !(stored >= acknowledged && stored <= sent));
  }

  private async serve(step: (client: WireClient, row: Row) => Promise<void>): Promise<void> {
    while (!this.isStopped) {
      let client: WireClient | undefined;
      try {
        client = await this.open();
        for (let turn = 0; !this.isStopped; turn++) await step(client, this.rows[turn % ROWS.length]);
      } catch (error) {
        this.errors.push(error.message);
        await sleep(RECONNECT_MS);
      } finally {
        client?.vanish();
      }
    }
  }

  private async increment(client: WireClient, row: Row, texts: string[]): Promise<void> {
    row.sent++;
    for (const sql of texts) await answered(client, sql);
    row.acknowledged++;
  }

  private async read(client: WireClient, row: Row): Promise<void> {
    const least = row.acknowledged;
    const [value] = (await answered(client, this.counter.select(row.id))).column;
    if (!(Number(value) >= least)) this.staleReads.push(`row ${row.id}: ${value} after ${least}`);
    await sleep(10);
  }
}

/** A connection that closes gives a reply with neither an error nor an end. */
async function answered(client: WireClient, sql: string) {
  const reply = await client.query(sql);
  if (reply.errorText !== undefined || reply.status === '')
    throw new Error(`${sql}: ${reply.errorText ?? 'no answer'}`);
  return reply;
}
