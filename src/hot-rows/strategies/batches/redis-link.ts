import type { Logger } from 'pino';
import { RedisConnection } from '../../../own-connections/redis-connection.js';

export const NO_APPEND_ONLY =
  "Redis's append-only file is off, so increments are lost if Redis and the gateway both crash. Set appendonly yes";

/** The gateway's one connection to `counters.redis-url`. */
export class RedisLink extends RedisConnection {
  constructor(url: string | undefined, log: Logger, onChange: () => void) {
    super('counters.redis-url', url, onChange);
    this.onReady.add(async () => {
      if (!(await this.isAppendOnly()) && this.redis) log.warn(NO_APPEND_ONLY);
    });
  }

  /** False too if Redis does not say. */
  async isAppendOnly(): Promise<boolean> {
    const info = await this.redis?.info('persistence').catch(() => '');
    return info?.includes('aof_enabled:1') ?? false;
  }
}
