import type { Door } from '../../../admission/door.js';
import { type Backend, isServer, type LiveConfig } from '../../../config/config.js';
import { type Connection, ServerFailure } from '../../../own-connections/connection.js';
import { Connections, type Lane } from './connections.js';
import type { Dialect } from './dialect.js';
import { MYSQL } from './mysql.js';
import { POSTGRES } from './postgres.js';

/** Where one warehouse's amounts are written. */
export class Server {
  private readonly databases = new Map<string, Connections>();

  constructor(
    public backend: Backend | undefined,
    readonly door: Door,
    private readonly config: LiveConfig,
  ) {}

  get dialect(): Dialect {
    return this.backend?.kind === 'mysql' ? MYSQL : POSTGRES;
  }

  use<Result>(database: string, lane: Lane, work: (connection: Connection) => Promise<Result>): Promise<Result> {
    let connections = this.databases.get(database);
    if (!connections) {
      const { backend, dialect, door } = this;
      const connect = async (): Promise<Connection> => {
        if (isServer(backend)) {
          const { connectTimeoutMs } = this.config().pool;
          return dialect.connect(backend, { database, purpose: 'write-back', connectTimeoutMs });
        }
        throw new ServerFailure('rejected', `warehouse ${door.warehouse} is no longer a configured server`);
      };
      connections = new Connections(connect, () => door.state === 'running' && this.backend === backend);
      this.databases.set(database, connections);
    }
    return connections.use(lane, work);
  }

  /** Without a database: all of them. */
  async closeIdle(database?: string): Promise<void> {
    const named = [...this.databases].filter(([name]) => name === (database ?? name));
    await Promise.all(named.map(([, connections]) => connections.closeIdle()));
  }

  /** Cuts off what is under way. */
  moveTo(backend: Backend | undefined): void {
    for (const connections of this.databases.values()) connections.destroy();
    this.databases.clear();
    this.backend = backend;
  }
}
