import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { EMBEDDED_DATABASE, EMBEDDED_USER } from '../accounts/embedded-password.js';

export const ADMIN = EMBEDDED_USER;
export const ACCOUNTS = ['shop', 'bi', 'analyst', 'etl'] as const;

/** Some clients of one application, which each send the same kind of statement again and again. */
export interface Crowd {
  readonly user: (typeof ACCOUNTS)[number];
  readonly application: string;
  readonly size: number;
  /** The mean pause between a client's statements. */
  readonly pauseMs: number;
  /** The time over which the clients arrive. */
  readonly rampMs?: number;
  readonly statement: () => string;
}

export interface Tally {
  answered: number;
  /** By SQLSTATE. */
  readonly failed: Map<string, number>;
}

/** Makes the demo's connections, as any application would: with a driver, through the gateway's port. */
export class Clients {
  constructor(
    private readonly port: number,
    private readonly password: string,
    private readonly stop: AbortSignal,
  ) {
    setMaxListeners(0, stop);
  }

  async setUp(statements: readonly string[]): Promise<void> {
    await this.connected(ADMIN, 'demo', async (client) => {
      for (const statement of statements) await client.query(statement);
    });
  }

  /** Keeps the crowd busy for a time, and then waits for its last answers. */
  async run(crowd: Crowd, durationMs: number): Promise<Tally> {
    const tally: Tally = { answered: 0, failed: new Map() };
    const end = performance.now() + durationMs;
    const member = async (_: unknown, index: number): Promise<void> => {
      await this.pause(((crowd.rampMs ?? 0) * index) / crowd.size);
      // A visitor may disconnect a client from the console, and an application would connect again.
      while (performance.now() < end) {
        await this.connected(crowd.user, crowd.application, (client) => this.repeat(client, crowd, end, tally)).catch(
          () => this.pause(1000),
        );
      }
    };
    await Promise.all(Array.from({ length: crowd.size }, member));
    return tally;
  }

  /** Rejects when the demo stops. */
  pause(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.stop });
  }

  private async repeat(client: pg.Client, crowd: Crowd, end: number, tally: Tally): Promise<void> {
    while (performance.now() < end) {
      try {
        await client.query(crowd.statement());
        tally.answered++;
      } catch (error) {
        if (!(error instanceof pg.DatabaseError)) throw error;
        const code = error.code ?? '';
        tally.failed.set(code, (tally.failed.get(code) ?? 0) + 1);
      }
      await this.pause(Math.max(0, Math.min(crowd.pauseMs * (0.5 + Math.random()), end - performance.now() + 1)));
    }
  }

  private async connected(user: string, application: string, use: (client: pg.Client) => Promise<void>): Promise<void> {
    const { port, password } = this;
    const login = { user, password, database: EMBEDDED_DATABASE, application_name: application };
    const client = new pg.Client({ host: '127.0.0.1', port, ssl: false, ...login });
    // A lost connection also fails the next statement, which is where it is dealt with.
    client.on('error', () => {});
    await client.connect();
    try {
      await use(client);
    } finally {
      await client.end();
    }
  }
}
