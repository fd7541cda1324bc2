import { SERVERLESS } from '../../admission/queue-properties.js';
import { detourOf } from '../../catalog/activity.js';
import { FIRST_WAREHOUSE } from '../../config/config.js';
import { GatewayError, SqlError } from '../../errors.js';
import type { Suspected } from '../../routing/breaker.js';
import type { Visited } from '../../routing/job.js';
import type { Replica } from '../../routing/replica-reads.js';
import { awaitPromise, type Task } from '../../routing/task.js';
import type { ServerError } from '../protocol/backend.js';
import { askOrigin, recentOrigin } from '../server/origin.js';
import type { Attempt } from './attempt.js';
import { catchUp } from './catch-up.js';
import { LeaseBroken } from './endings.js';
import type { Execution } from './execution.js';
import type { Progress } from './progress.js';
import { armBreaker } from './timed-run.js';

/** Read-only, unsupported or not ready during recovery, in conflict with replay, or short of a resource. */
const OTHER_SERVERS_FAULT = /^(25006|0A000|55000|40001|40P01|53...|57P..)$/;
/** A replica that lags may lack a new table, column, function or right. */
const NOT_THERE_YET = /^(42...|3[DF]000)$/;

/** One try at a read on another server than its warehouse's primary. The client's session outlives that server. */
export class Visit {
  private progress: Progress | undefined;
  private wasCancelled = false;

  /** `suspected`: the breaker times it. */
  constructor(
    private readonly execution: Execution,
    private readonly destination: string | Replica,
    private readonly suspected?: Suspected,
  ) {}

  /** The client has seen nothing of a try that is not `done`. */
  *run(): Task<Visited> {
    const { execution } = this;
    const attempt = execution.beginAttempt((error) => this.startsOverAfter(error));
    let failure: string | undefined;
    try {
      failure = yield* this.tryThere(attempt);
    } catch (error) {
      failure = this.recover(error, attempt);
    } finally {
      execution.endAttempt(attempt);
    }
    if (failure !== undefined) {
      execution.run.resultRows = 0;
      execution.client.breaker.reset();
      yield* execution.vacate();
      return this.wasCancelled ? 'cancelled' : { failure };
    }
    const settling = execution.client.tenancy.endTransaction();
    if (settling) yield* settling;
    yield* execution.awaitReader();
    return 'done';
  }

  private startsOverAfter(error: ServerError): boolean {
    const { suspected, execution, progress } = this;
    if (suspected?.policy.rerunsCancelled && execution.client.isBreakers(error) && !progress?.isComplete) {
      this.wasCancelled = true;
      return true;
    }
    const mayLag = typeof this.destination !== 'string' && NOT_THERE_YET.test(error.sqlState);
    return error.fatal || mayLag || OTHER_SERVERS_FAULT.test(error.sqlState);
  }

  private *tryThere(attempt: Attempt): Task<string | undefined> {
    const { execution, destination, suspected } = this;
    const { client, run, config } = execution;
    const isReplica = typeof destination !== 'string';
    const mustCatchUp = !isReplica || destination.mustCatchUp;
    const venues = client.tenancy.venues();
    run.stage = 'waiting for replica';
    const origin = venues && (yield* awaitPromise((mustCatchUp ? askOrigin : recentOrigin)(venues.home), client));
    const pool = isReplica ? venues?.poolOn(destination.server) : venues?.poolAt(destination);
    if (!origin || !pool) return 'it has left the configuration';
    const lease = yield* client.tenancy.acquire('admitted', pool, origin.defaults);
    if (mustCatchUp) {
      const isVouchedFor = !isReplica && (destination !== SERVERLESS || client.facts.warehouse === FIRST_WAREHOUSE);
      const timeoutMs = config.serverless.catchUpTimeoutMs;
      const lag = yield* catchUp(client, lease, { origin, timeoutMs, isVouchedFor });
      if (lag !== undefined) return lag;
    }
    if (!isReplica) detourOf(run).ranOn = 'other server';
    this.progress = execution.follow(lease);
    if (suspected) armBreaker(execution, suspected, lease, this.progress);
    yield* execution.runToEnd(lease, this.progress, attempt);
    return attempt.stoppedBy?.message;
  }

  /** Throws whatever is not that server's fault. */
  private recover(error: unknown, attempt: Attempt): string | undefined {
    const { tenancy, transaction, cancelRequested } = this.execution.client;
    const { lease } = tenancy;
    const isRefusal = error instanceof SqlError && !cancelRequested;
    // The statement may be newer than that server's tables.
    const isStale = isRefusal && error.notes.routine === 'RevalidateCachedQuery' && attempt.isUnseen;
    const isFault = error instanceof LeaseBroken || isStale || (isRefusal && !lease);
    if (!isFault || (!attempt.isUnseen && lease?.connection.isInsideRow)) throw error;
    const why = (attempt.stoppedBy ?? lease?.setupError ?? error).message || 'the server closed the connection';
    tenancy.drop();
    if (transaction.batchFailed) return undefined;
    if (attempt.isUnseen) {
      attempt.discard();
      return why;
    }
    if (this.progress?.isComplete) return undefined;
    const server = typeof this.destination === 'string' ? this.destination : 'the replica';
    throw new GatewayError('server-lost', `${server} was lost after part of the result had been sent`);
  }
}
