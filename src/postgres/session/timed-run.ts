import type { Guard, Suspected } from '../../routing/breaker.js';
import type { Task } from '../../routing/task.js';
import type { Lease, Outcome } from '../server/lease.js';
import { whenReached } from '../server/own-statements.js';
import type { Execution } from './execution.js';
import type { Progress } from './progress.js';
import { endsBatch, Reach } from './step.js';

/** The first try of a step. True if the breaker cancelled it, it had no effect, and its client has heard nothing. */
export function* runUnderBreaker(execution: Execution, suspected: Suspected): Task<boolean> {
  const { client, step } = execution;
  const { breaker } = client;
  const { isTimed, rerunsCancelled } = suspected.policy;
  const mayRerun = rerunsCancelled && execution.obstacle === undefined;
  const holds = mayRerun || execution.outlivesServer;
  if (holds) yield* execution.finishEarlierSteps();
  const lease = yield* execution.getReady();
  const progress = execution.follow(lease);
  const guard = armBreaker(execution, suspected, lease, progress);
  if (holds) {
    return yield* execution.runHeldBack(
      lease,
      progress,
      (error) => mayRerun && client.isBreakers(error) && !progress.isComplete,
    );
  }
  yield* execution.send(lease, progress);
  if (!isTimed) return false;
  client.transaction.batchIsTimed = true;
  if (step.reach === Reach.Bind) whenReached(lease, () => breaker.stop(guard, false));
  // A server holds its replies back until it is asked, and the breaker must hear that the statement has ended.
  else if (!endsBatch(step)) lease.askForReplies();
  return false;
}

/** Has the breaker time the step that is sent next, if its queue has a threshold. */
export function armBreaker(execution: Execution, suspected: Suspected, lease: Lease, progress: Progress): Guard {
  const { breaker } = execution.client;
  const guard = guardOf(execution, suspected, lease, progress);
  if (suspected.policy.isTimed) {
    progress.onFinished = (outcome: Outcome): void => breaker.stop(guard, outcome === 'done' && !guard.run.error);
    whenReached(lease, () => breaker.start(guard));
  }
  return guard;
}

/** Without `progress` it guards an estimate. */
export function guardOf(execution: Execution, suspected: Suspected, lease: Lease, progress?: Progress): Guard {
  const { client, config, obstacle, step, isFresh } = execution;
  // A Query commits before it reports its last statement. An Execute reports first, which is enough for a read.
  const endsWithCommit = step.ending === 'query' && isFresh;
  const isRead = obstacle === undefined && execution.fitsReplica;
  return {
    ...suspected,
    cancel: (): Promise<void> => lease.connection.cancel(),
    hasSucceeded: (): boolean =>
      progress?.isComplete === true && (isRead || (endsWithCommit && !client.transaction.batchControls)),
    whyNotRerun: (): string =>
      obstacle ??
      (progress?.isComplete
        ? 'it was cancelled while it committed'
        : `its result had passed sink.max-buffer-size (${config.serverless.heldBytes} bytes)`),
  };
}
