import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../support/wait.js';
import type { WireClient } from '../../support/wire-client.js';
import type { Counter, Rig } from './rig.js';

const RECONNECT_MS = 25;
const ROWS = [1, 2];

/** Clients that increment two rows until they are stopped, and connect again after any error. */
export class Load {
  sent = 0;
  acknowledged = 0;
  readonly errors: string[] = [];
  /** Reads through the gateway that missed an increment which had been acknowledged before them. */
  readonly staleReads: string[] = [];
  private readonly acknowledgedOf = new Map(ROWS.map((id) => [id, 0]));
  private isStopped = false;
  private readonly clients: Promise<void>[];

  constructor(
    private readonly rig: Rig,
    private readonly counter: Counter,
  ) {
    const alone = (client: WireClient, id: number) => this.increment(client, id, [counter.increment(id)]);
    const inTransaction = (client: WireClient, id: number) =>
      this.increment(client, id, ['BEGIN', counter.increment(id), 'COMMIT']);
    const readingBack = (client: WireClient, id: number) =>
      this.increment(client, id, ['BEGIN', counter.increment(id), counter.select(id), 'COMMIT']);
    const reading = (client: WireClient, id: number) => this.read(client, id);
    this.clients = [...Array(4).fill(alone), inTransaction, readingBack, reading].map((step) => this.serve(step));
  }

  /** Waits for this many more acknowledgements. */
  async advance(count: number): Promise<void> {
    const goal = this.acknowledged + count;
    await eventually(() => this.acknowledged >= goal || this.errors.at(-1), true);
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    await Promise.all(this.clients);
  }

  private async serve(step: (client: WireClient, id: number) => Promise<void>): Promise<void> {
    while (!this.isStopped) {
      let client: WireClient | undefined;
      try {
        client = await this.rig.open();
        for (let turn = 0; !this.isStopped; turn++) await step(client, ROWS[turn % ROWS.length]);
      } catch (error) {
        this.errors.push(error.message);
        await sleep(RECONNECT_MS);
      } finally {
        client?.vanish();
      }
    }
  }

  private async increment(client: WireClient, id: number, texts: string[]): Promise<void> {
    this.sent++;
    for (const sql of texts) await answered(client, sql);
    this.acknowledged++;
    this.acknowledgedOf.set(id, this.acknowledgedOf.get(id) + 1);
  }

  private async read(client: WireClient, id: number): Promise<void> {
    const least = this.acknowledgedOf.get(id);
    const [value] = (await answered(client, this.counter.select(id))).column;
    if (!(Number(value) >= least)) this.staleReads.push(`row ${id}: ${value} after ${least}`);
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
