import { LRUCache } from 'lru-cache';
import type { ClientActivity } from '../activity.js';
import type { Sandbox } from './sandbox.js';

const MAX_SPARES = 4;
const KEPT_MS = 15_000;

/** Making a sandbox is most of a statement's cost, so an emptied one waits a while for its own account's next. */
export class SpareSandboxes {
  private readonly closing = new Set<Promise<void>>();
  private readonly spares = new LRUCache<string, Sandbox>({
    max: MAX_SPARES,
    ttl: KEPT_MS,
    ttlAutopurge: true,
    dispose: (sandbox, _owner, reason): void => {
      if (reason !== 'delete') this.discard(sandbox);
    },
  });

  constructor(private readonly onFault: (error: unknown) => void) {}

  take(owner: string): Sandbox | undefined {
    const sandbox = this.spares.get(owner);
    if (sandbox) this.spares.delete(owner);
    return sandbox;
  }

  keep(owner: string, sandbox: Sandbox): void {
    this.spares.set(owner, sandbox);
  }

  async close(): Promise<void> {
    this.spares.purgeStale();
    for (const owner of [...this.spares.keys()]) {
      const sandbox = this.take(owner);
      if (sandbox) this.discard(sandbox);
    }
    await Promise.all(this.closing);
  }

  private discard(sandbox: Sandbox): void {
    const closed = sandbox.close().catch(this.onFault);
    this.closing.add(closed);
    void closed.then(() => this.closing.delete(closed));
  }
}

/** Equal for clients who may see the same rows, and whose identity functions give the same answers. */
export function ownerOf({ facts, isAdmin }: ClientActivity): string {
  return JSON.stringify([facts.warehouse, facts.database, facts.user, isAdmin]);
}
