import type { LiveConfig } from '../../config/config.js';
import type { EngineSession } from '../../engines/engine.js';
import { serveEngine } from '../adapter/serve-engine.js';
import { checkOut } from '../server/check-out.js';
import { Lease, type LeaseHolder } from '../server/lease.js';
import { ServerConnection } from '../server/server-connection.js';

/** A client's second session, in which the gateway answers its own statements. It is opened at first use. */
export class GatewayLink {
  lease: Lease | undefined = undefined;

  constructor(
    private readonly holder: LeaseHolder,
    private readonly config: LiveConfig,
    private readonly connect: () => EngineSession,
  ) {}

  open(): Lease {
    this.lease ??= new Lease(
      new ServerConnection(serveEngine(this.connect()), this.config().pool.preparedStatements),
      this.holder,
    );
    return this.lease;
  }

  close(): void {
    if (this.lease) void checkOut(this.lease, false);
    this.lease = undefined;
  }
}
