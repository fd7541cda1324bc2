import { SERVERLESS } from '../../admission/queue-properties.js';
import { detourOf } from '../../catalog/activity.js';
import { FIRST_WAREHOUSE } from '../../config/config.js';
import { GatewayError, SqlError } from '../../errors.js';
import { awaitPromise, type Task } from '../../routing/task.js';
import { askOrigin } from '../server/origin.js';
import type { Attempt } from './attempt.js';
import { catchUp } from './catch-up.js';
import { LeaseBroken } from './endings.js';
import type { Execution } from './execution.js';
import type { Progress } from './progress.js';

/** Read-only, unsupported or not ready during recovery, in conflict with replay, or short of a resource. */
const OTHER_SERVERS_FAULT = /^(25006|0A000|55000|40001|40P01|53...|57P..)$/;

/** One try at a read on another server than its warehouse's. The client's session outlives that server. */
export class Visit {
  private progress: Progress | undefined;

  constructor(
    private readonly execution: Execution,
    private readonly destination: string,
  ) {}

  /** Returns why that server could not run it, if the client has seen nothing of the try. */
  *run(): Task<string | undefined> {
    const { execution } = this;
    const attempt = execution.beginAttempt(({ fatal, sqlState }) => fatal || OTHER_SERVERS_FAULT.test(sqlState));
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
      yield* execution.vacate();
      return failure;
    }
    const settling = execution.client.tenancy.endTransaction();
    if (settling) yield* settling;
    yield* execution.awaitReader();
    return undefined;
  }

  private *tryThere(attempt: Attempt): Task<string | undefined> {
    const { execution, destination } = this;
    const { client, run, config } = execution;
    const venues = client.tenancy.venues();
    run.stage = 'waiting for replica';
    const origin = venues && (yield* awaitPromise(askOrigin(venues.home), client));
    const pool = venues?.poolAt(destination);
    if (!origin || !pool) return 'it has left the configuration';
    const lease = yield* client.tenancy.acquire('admitted', pool, origin.defaults);
    const isVouchedFor = destination !== SERVERLESS || client.facts.warehouse === FIRST_WAREHOUSE;
    const lag = yield* catchUp(client, lease, { origin, timeoutMs: config.serverless.catchUpTimeoutMs, isVouchedFor });
    if (lag !== undefined) return lag;
    detourOf(run).ranOn = 'other server';
    this.progress = execution.follow(lease);
    yield* execution.runToEnd(lease, this.progress, attempt);
    return attempt.stoppedBy?.message;
  }

  /** Throws whatever is not that server's fault. */
  private recover(error: unknown, attempt: Attempt): string | undefined {
    const { tenancy, transaction, cancelRequested } = this.execution.client;
    const { lease } = tenancy;
    const isFault = error instanceof LeaseBroken || (error instanceof SqlError && !lease && !cancelRequested);
    if (!isFault || (!attempt.isUnseen && lease?.connection.isInsideRow)) throw error;
    const why = (attempt.stoppedBy ?? lease?.setupError ?? error).message || 'the server closed the connection';
    tenancy.drop();
    if (transaction.batchFailed) return undefined;
    if (attempt.isUnseen) {
      attempt.discard();
      return why;
    }
    if (this.progress?.isComplete) return undefined;
    throw new GatewayError('server-lost', `${this.destination} was lost after part of the result had been sent`);
  }
}
