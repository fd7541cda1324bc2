import { PooledAccount } from '../../pool/account.js';
import type { ServerLink } from '../server-link.js';
import { ServerConnection } from './server-connection.js';

/** A pool of MySQL connections. Its variant begins with the capabilities that they are opened with. */
export class Account extends PooledAccount<ServerLink, ServerConnection> {
  protected get pipelineCount(): number {
    return 0;
  }

  protected adopt(link: ServerLink): ServerConnection {
    return new ServerConnection(link, {
      database: this.database,
      capabilities: Number.parseInt(this.variant, 10),
      preparedStatementLimit: this.home.config().pool.preparedStatements,
    });
  }
}
