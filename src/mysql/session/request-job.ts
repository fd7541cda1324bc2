import { detourOf, type StatementRun } from '../../catalog/activity.js';
import type { Suspected } from '../../routing/breaker.js';
import { failureOf, type Job, type Visited } from '../../routing/job.js';
import { mayRepeat, ServerLost } from '../../routing/recovery.js';
import type { Replica } from '../../routing/replica-reads.js';
import type { Route } from '../../routing/router.js';
import type { Task } from '../../routing/task.js';
import type { MysqlError } from '../protocol/errors.js';
import type { Outcome } from '../protocol/outcome.js';
import type { ServerConnection } from '../server/server-connection.js';
import { moveOn, mustStay } from './aftermath.js';
import { Attempts } from './attempts.js';
import type { Client } from './client.js';
import { estimateCost } from './cost-estimate.js';
import { ConnectionLost } from './endings.js';
import type { Relay, Verdict } from './relay.js';
import type { Request } from './request.js';
import type { Sender } from './sender.js';
import { visit } from './visit.js';

/** Shutting down, or the connection killed, on MariaDB and on MySQL. */
const SESSION_ENDED: ReadonlySet<number | undefined> = new Set([1053, 1927, 3169]);

/** One request that a queue's policy applies to, as the governor sees it. */
export class RequestJob extends Attempts implements Job {
  readonly isFresh: boolean;
  retries = 0;

  constructor(
    client: Client,
    sender: Sender,
    request: Request,
    run: StatementRun,
    route: Route,
    readonly recovers: boolean,
  ) {
    super(client, sender, request, run, route);
    this.isFresh = !client.inTransaction && !client.isOnServer;
  }

  get hasNoConnection(): boolean {
    return !this.client.tenancy.connection && !this.client.isOnServer;
  }

  *runPlainly(): Task {
    yield* this.attemptAtHome(yield* this.getReady(), false, undefined);
  }

  estimate(suspected: Suspected): Task<number | undefined> {
    return estimateCost(this, suspected);
  }

  *runUnderBreaker(suspected: Suspected): Task<boolean> {
    const connection = yield* this.getReady();
    const { mayRerun, judge, onSending } = this.timing(suspected, connection);
    const relay = yield* this.attemptAtHome(connection, mayRerun, judge, onSending);
    this.client.breaker.reset();
    return relay.verdict === 'absorb';
  }

  *vacate(): Task {
    this.client.throwIfCancelled();
    yield* moveOn(this.client) ?? [];
  }

  hasServerAt(destination: string): boolean {
    return this.client.warehouse.hasServerAt(destination);
  }

  get isTied(): boolean {
    return this.client.tenancy.connection !== undefined || mustStay(this.client);
  }

  *runOnServerAt(destination: string): Task<string | undefined> {
    return failureOf(yield* visit(this, destination));
  }

  get needsPrimary(): boolean {
    const { output, rowWork } = this.client;
    return output.tap !== undefined || rowWork.readsCounters(this.route.plans);
  }

  runOnReplica(replica: Replica, suspected: Suspected): Task<Visited> {
    return visit(this, replica, suspected);
  }

  *runApart(): Task {
    const { tenancy, warehouse } = this.client;
    const isFree = !tenancy.connection && !tenancy.isForLife;
    detourOf(this.run).ranOn = isFree ? 'separate pool' : 'own connection';
    this.run.stage = 'waiting for connection';
    if (isFree) yield* tenancy.acquire('admitted', warehouse.separatePoolFor(tenancy.account));
    yield* this.runPlainly();
  }

  /** Throws `ServerLost` if it can start over. */
  private *attemptAtHome(
    connection: ServerConnection,
    holds: boolean,
    judge: Relay['judge'],
    onSending?: () => void,
  ): Task<Relay> {
    const { client } = this;
    if (!mayRepeat(this) || mustStay(client)) return yield* this.attempt(connection, holds, judge, onSending);
    let farewell: MysqlError | undefined;
    const judgeLoss = (outcome: Outcome): Verdict => {
      if (client.outgoing.isHolding && SESSION_ENDED.has(outcome.error?.code)) farewell = outcome.error;
      return farewell ? 'absorb' : (judge?.(outcome) ?? 'pass');
    };
    try {
      const relay = yield* this.attempt(connection, true, judgeLoss, onSending);
      if (!farewell) return relay;
    } catch (error) {
      if (!(error instanceof ConnectionLost) || this.wasSeen) throw error;
    }
    client.diagnostics.insertId ??= 0;
    this.abandon();
    throw new ServerLost(farewell?.message);
  }
}
