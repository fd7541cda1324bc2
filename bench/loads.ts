import type { Duplex } from 'node:stream';
import type { Endpoint } from '../test/support/endpoint.js';
import type { Postgres } from '../test/support/postgres.js';
import { APPLICATION, pgbench, settle } from './database.js';

export interface Work {
  /** In the load's unit. */
  readonly rate: number;
  readonly statements: number;
  /** The gateway's, if only part of the run counts. `statements` is then of that part. */
  readonly cpuSeconds?: number;
}

export interface Load {
  readonly unit: string;
  run(postgres: Postgres, target: Endpoint, seconds: number): Promise<Work>;
}

export function pointReads(clients: number, protocol: 'simple' | 'prepared'): Load {
  return pgbenchLoad(clients, ['--select-only', `--protocol=${protocol}`], 1);
}

export function transactions(clients: number): Load {
  // BEGIN, UPDATE, SELECT, INSERT and END.
  const load = pgbenchLoad(clients, ['--skip-some-updates'], 5);
  return {
    ...load,
    async run(postgres, target, seconds): Promise<Work> {
      const work = await load.run(postgres, target, seconds);
      await settle(postgres);
      return work;
    },
  };
}

export function pgbenchLoad(clients: number, flags: readonly string[], statementsPerTransaction: number): Load {
  return {
    unit: 'tps',
    async run(postgres, target, seconds): Promise<Work> {
      const size = [`--client=${clients}`, `--jobs=${Math.min(clients, 2)}`, `--time=${seconds}`];
      const { rate, statements } = readPgbench(await pgbench(postgres, target, ['--no-vacuum', ...size, ...flags]));
      return { rate, statements: statements * statementsPerTransaction };
    },
  };
}

export function readPgbench(report: string): Work {
  const rate = Number(/^tps = ([\d.]+)/m.exec(report)?.[1]);
  const statements = Number(/actually processed: (\d+)/.exec(report)?.[1]);
  if (!(rate > 0 && statements > 0) || /failed transactions: [1-9]/.test(report)) {
    throw new Error(`pgbench did not run cleanly:\n${report}`);
  }
  return { rate, statements };
}

export function readSysbench(report: string): Work {
  const [, statements, rate] = /queries: +(\d+) +\(([\d.]+)/.exec(report) ?? [];
  if (!rate || !/ignored errors: +0 /.test(report)) throw new Error(`sysbench did not run cleanly:\n${report}`);
  return { rate: Number(rate), statements: Number(statements) };
}

const BIG_QUERY = "SELECT repeat('x', 1024) FROM generate_series(1, 1024) a, generate_series(1, 1024) b";
const BIG_BYTES = 2 ** 30;
const READY_FOR_QUERY = 'Z\0\0\0\x05I';

/** 1 GB in rows of 1 kB, again and again until the time is up. */
export const bigResult: Load = {
  unit: 'MB/s',
  async run(_postgres, target, seconds): Promise<Work> {
    const client = await target.connect(APPLICATION);
    // A driver that decodes rows would be the slowest part, so it only logs in, and we take its socket.
    const socket = client.connection.stream.removeAllListeners('data');
    const start = performance.now();
    let statements = 0;
    do {
      client.connection.query(BIG_QUERY, false);
      const { bytes, tail } = await discardAnswer(socket);
      if (bytes < BIG_BYTES || !tail.includes(`SELECT ${2 ** 20}\0`)) {
        throw new Error(`The big result ended after ${bytes} bytes with ${JSON.stringify(tail)}`);
      }
      statements++;
    } while (performance.now() - start < seconds * 1000);
    const elapsed = (performance.now() - start) / 1000;
    await client.end();
    return { rate: (statements * BIG_BYTES) / 2 ** 20 / elapsed, statements };
  },
};

/** No row holds a ReadyForQuery's bytes, so the end of the answer can be seen without framing them. */
export function discardAnswer(socket: Duplex): Promise<{ bytes: number; tail: string }> {
  return new Promise((resolve, reject) => {
    let bytes = 0;
    let tail = '';
    const onClose = (): void => reject(new Error(`The connection closed after ${bytes} bytes of the big result`));
    const onData = (chunk: Buffer): void => {
      bytes += chunk.length;
      tail = (tail + chunk.toString('latin1', Math.max(0, chunk.length - 200))).slice(-200);
      if (!tail.endsWith(READY_FOR_QUERY)) return;
      socket.off('data', onData).off('close', onClose);
      resolve({ bytes, tail });
    };
    socket.on('data', onData).on('close', onClose);
  });
}
