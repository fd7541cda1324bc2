import { detourOf } from '../../catalog/activity.js';
import type { Task } from '../../routing/task.js';
import type { Execution } from './execution.js';

/** Unreachable or lost, refusing the gateway's account, short of a resource or of the catalog, or not ready. */
const OTHER_SERVERS_FAULT = /^(08...|28P01|3D000|53...|57P..)$/;

/** One try at a read on another cluster. Returns why it could not run there, if the client has seen nothing of that. */
export function* visitEngine(execution: Execution, destination: string): Task<string | undefined> {
  const { client, run } = execution;
  const lease = yield* execution.getReady();
  const attempt = execution.beginAttempt(({ sqlState }) => OTHER_SERVERS_FAULT.test(sqlState));
  client.tenancy.sendTo?.(destination);
  try {
    detourOf(run).ranOn = 'other server';
    yield* execution.runToEnd(lease, execution.follow(lease), attempt);
  } finally {
    client.tenancy.sendTo?.(undefined);
    execution.endAttempt(attempt);
  }
  if (attempt.stoppedBy) {
    run.resultRows = 0;
    yield* execution.vacate();
  } else yield* execution.awaitReader();
  return attempt.stoppedBy?.message;
}
