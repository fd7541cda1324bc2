import type { ServerSet } from '../servers/server-set.js';
import type { WatchedServer } from '../servers/watched-server.js';
import type { SqlText } from '../statement/shape.js';
import type { Route } from './router.js';

const WRITES_NOTHING: ReadonlySet<string> = new Set([
  ...['SET', 'RESET', 'SHOW', 'USE', 'DISCARD', 'PREPARE', 'DEALLOCATE'],
  ...['BEGIN', 'START TRANSACTION', 'COMMIT', 'ROLLBACK', 'SAVEPOINT', 'RELEASE'],
]);

export interface ReplicaSource {
  readonly servers?: ServerSet | undefined;
}

export interface Replica {
  readonly server: WatchedServer;
  /** No lag is allowed, so the read must wait for it. */
  readonly mustCatchUp: boolean;
}

/** Finds one client's reads a replica that has all of that client's writes. */
export class ReplicaReads {
  private wroteAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly warehouse: ReplicaSource) {}

  get isOn(): boolean {
    return this.warehouse.servers?.settings.readsOnReplicas === true;
  }

  /** Call before a text runs. */
  note({ shape: { statements } }: SqlText, { plans }: Route): void {
    const [first] = statements;
    if (statements.length === 1 && WRITES_NOTHING.has(first?.commandTag ?? '')) return;
    for (const { fitsReplica } of plans) if (!fitsReplica) this.wroteAt = Number.POSITIVE_INFINITY;
  }

  /** Call when a transaction has ended. */
  settle(): void {
    if (this.wroteAt === Number.POSITIVE_INFINITY) this.wroteAt = performance.now();
  }

  choose(database: string, { plans }: Route): Replica | undefined {
    const { servers } = this.warehouse;
    if (!servers?.settings.readsOnReplicas) return undefined;
    const table = plans.at(-1)?.facts.readTables[0];
    const server = servers.replicaFor(table && JSON.stringify([database, table.schema, table.name]), this.wroteAt);
    return server && { server, mustCatchUp: servers.settings.maxLagMs === 0 };
  }
}
