import type { Redis } from 'ioredis';
import { RedisConnection } from '../own-connections/redis-connection.js';

/** Gateways with another version of the keys and messages would form a cluster of their own. */
const PREFIX = 'sluice:cluster:v1';

/** Starts each script: Redis's clock is the only one that all gateways agree on. */
export const NOW_IN_LUA = `
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)`;

export function redisKey(name: string): string {
  return `${PREFIX}:${name}`;
}

/** The cluster's Redis: one connection for commands, and one that listens. */
export class Store {
  private readonly commands: RedisConnection;
  private readonly listener: RedisConnection;
  private readonly hearers = new Map<string, (message: string) => void>();
  /** Channels are common to all of a server's numbered databases. */
  private readonly database: number;
  private subscribed: Promise<unknown> | undefined;

  constructor(url: string, onChange: () => void) {
    this.commands = new RedisConnection('cluster.redis-url', url, onChange);
    this.listener = new RedisConnection('cluster.redis-url', url, onChange);
    this.database = Number(new URL(url).pathname.slice(1));
    this.listener.onReady.add(() => this.subscribe());
  }

  channel(name: string): string {
    return redisKey(`${this.database}:${name}`);
  }

  /** Call before `open`. */
  listen(name: string, hear: (message: string) => void): void {
    this.hearers.set(this.channel(name), hear);
  }

  /** Settles after the first attempt. */
  async open(): Promise<void> {
    await Promise.all([this.commands.open(), this.listener.open()]);
  }

  /** Rejects at once while Redis is down. */
  async use<Result>(work: (redis: Redis) => Promise<Result>): Promise<Result> {
    const { commands, listener } = this;
    if (!commands.redis || !listener.redis) throw new Error(commands.trouble ?? listener.trouble ?? 'it is not ready');
    const { redis } = commands;
    try {
      await this.subscribed;
      return await work(redis);
    } catch (error) {
      this.reconnectAfter(error as Error);
      throw error;
    }
  }

  close(): void {
    this.commands.close();
    this.listener.close();
  }

  private subscribe(): void {
    const redis = this.listener.redis as Redis;
    redis.removeAllListeners('message');
    redis.on('message', (channel: string, message: string) => this.hearers.get(channel)?.(message));
    this.subscribed = redis.subscribe(...this.hearers.keys());
    this.subscribed.catch((error: Error) => this.listener.reset(error));
  }

  /**
   * Only commands show that the server has gone silent, or that a failover has made it a replica, so the listener is
   * reset with them. A new connection finds the server that the URL leads to by now.
   */
  private reconnectAfter(error: Error): void {
    const isAnswer = error.name === 'ReplyError';
    if (isAnswer && !error.message.includes('READONLY')) return;
    for (const connection of [this.commands, this.listener]) connection.reset(isAnswer ? error : undefined);
  }
}
