import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis as Client } from 'ioredis';
import { freePort } from './ports.js';
import { locate, REDIS } from './programs.js';
import { scratch } from './scratch.js';

export interface RedisOptions {
  /** Keep an append-only file, so that nothing is lost to `kill`. */
  readonly appendOnly?: boolean;
}

/** A throwaway Redis. It stops and its files go when this process ends, if `stop` was not called before. */
export class Redis {
  private readonly scratch = scratch('pid=$(cat "$1/running") && kill -KILL "$pid"');
  private running: { readonly child: ChildProcess; readonly exited: Promise<unknown> } | undefined;
  readonly host = '127.0.0.1';
  readonly dir = this.scratch.dir;

  constructor(
    readonly port: number,
    private readonly options: RedisOptions,
  ) {}

  url(): string {
    return `redis://${this.host}:${this.port}`;
  }

  /** Starts it again after `kill`, on the same port, with its append-only file or else its last SAVE. */
  async start(): Promise<void> {
    const { host: bind, port, dir } = this;
    // With the default, everysec, Redis answers before it writes while a sync is under way.
    const appending = this.options.appendOnly ? { appendonly: 'yes', appendfsync: 'always' } : {};
    const settings = { bind, port, dir, save: '', ...appending };
    const flags = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
    const child = spawn(locate(REDIS), flags, { stdio: ['ignore', 'pipe', 'ignore'] });
    const marker = join(dir, 'running');
    writeFileSync(marker, String(child.pid));
    const exited = once(child, 'exit').then(() => rmSync(marker, { force: true }));
    this.running = { child, exited };
    let log = '';
    await new Promise<void>((resolve, reject) => {
      child.stdout.setEncoding('utf8').on('data', (text: string) => {
        log += text;
        if (log.includes('Ready to accept connections')) resolve();
      });
      void exited.then(() => reject(new Error(`Redis did not start. Its log ends:\n${log.slice(-2000)}`)));
    });
  }

  /** Runs one command on a connection of its own. */
  async command(name: string, ...values: string[]): Promise<unknown> {
    const client = new Client({ host: this.host, port: this.port, retryStrategy: null });
    try {
      return await client.call(name, ...values);
    } finally {
      client.disconnect();
    }
  }

  async kill(): Promise<void> {
    this.running?.child.kill('SIGKILL');
    await this.running?.exited;
  }

  /** Stops it for good and removes its files. */
  async stop(): Promise<void> {
    await this.kill();
    await this.scratch.remove();
  }
}

export async function startRedis(options: RedisOptions = {}): Promise<Redis> {
  const redis = new Redis(await freePort(), options);
  await redis.start();
  return redis;
}
