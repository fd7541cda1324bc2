import { PooledAccount } from '../../pool/account.js';
import type { ServerLink } from '../server-link.js';
import { SharedReads } from '../shared-reads/shared-reads.js';
import { ServerConnection } from './server-connection.js';

/** A pool of MySQL connections. Its variant begins with the capabilities that they are opened with. */
export class Account extends PooledAccount<ServerLink, ServerConnection> {
  readonly reads = new SharedReads(this.pool);
  /** Tells it from the other pools of its warehouse. */
  readonly lane: string = JSON.stringify([this.user, this.database, this.variant]);

  protected get pipelineCount(): number {
    return this.reads.pipelineCount;
  }

  protected adopt(link: ServerLink): ServerConnection {
    return new ServerConnection(link, {
      database: this.database,
      capabilities: Number.parseInt(this.variant, 10),
      preparedStatementLimit: this.home.config().pool.preparedStatements,
    });
  }
}
