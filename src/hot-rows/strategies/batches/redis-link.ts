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

  /** Whether it connects anew. After a failover the old primary may be a replica, and its address lead to another. */
  leaveIfReplica(error: Error): boolean {
    const isReplica = error.message.includes('READONLY');
    if (isReplica) this.redis?.disconnect(true);
    return isReplica;
  }

  /** False too if Redis does not say. */
  async isAppendOnly(): Promise<boolean> {
    const info = await this.redis?.info('persistence').catch(() => '');
    return info?.includes('aof_enabled:1') ?? false;
  }
}
