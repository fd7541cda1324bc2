import type { ServerSet } from '../servers/server-set.js';
import type { WatchedServer } from '../servers/watched-server.js';
import type { SqlText, StatementShape } from '../statement/shape.js';
import type { Route } from './router.js';

const WRITES_NOTHING: ReadonlySet<string> = new Set([
  ...['SET', 'RESET', 'SHOW', 'USE', 'DISCARD', 'PREPARE', 'DEALLOCATE'],
  ...['BEGIN', 'START TRANSACTION', 'COMMIT', 'ROLLBACK', 'SAVEPOINT', 'RELEASE'],
]);

/** Drivers and health checks tell a primary from a replica by these. */
const ASKS_ABOUT_SERVER =
  /@@|\b(?:current_setting|inet_server_\w+|txid_\w+|pg_(?:is_|last_|current_|postmaster_|conf_)\w+)\b/i;
const asked: WeakMap<StatementShape, boolean> = new WeakMap();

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
    if (statements.length === 1 && WRITES_NOTHING.has(first?.commandTag ?? '') && !plans[0]?.runsStoredCode) return;
    for (const { fitsReplica } of plans) if (!fitsReplica) this.noteWrite();
  }

  noteWrite(): void {
    this.wroteAt = Number.POSITIVE_INFINITY;
  }

  /** Call when a transaction has ended. */
  settle(): void {
    if (this.wroteAt === Number.POSITIVE_INFINITY) this.wroteAt = performance.now();
  }

  /** A read of no table costs the primary little, and is usually about the server itself. */
  choose(database: string, statement: StatementShape, { plans }: Route): Replica | undefined {
    const { servers } = this.warehouse;
    if (!servers?.settings.readsOnReplicas) return undefined;
    const table = plans.at(-1)?.facts.readTables[0];
    if (!table || asksAboutServer(statement)) return undefined;
    const server = servers.replicaFor(JSON.stringify([database, table.schema, table.name]), this.wroteAt);
    return server && { server, mustCatchUp: servers.settings.maxLagMs === 0 };
  }
}

/** The answer is kept for as long as the shape is cached. */
function asksAboutServer(statement: StatementShape): boolean {
  if (!asked.has(statement)) asked.set(statement, ASKS_ABOUT_SERVER.test(statement.normalized));
  return asked.get(statement) === true;
}
