import { setTimeout as delay } from 'node:timers/promises';
import { GatewayError, outcomeUnknownError } from '../../errors.js';
import { TrinoFailure } from './errors.js';
import type { TrinoQuery } from './query.js';

const FINAL_REPORT_MS = 5000;
const PAUSE_MS = 50;
/** They end a query from outside, wherever it is. */
const INTERRUPTIONS =
  /^(USER_CANCELED|ADMINISTRATIVELY_\w+|EXCEEDED_(TIME|GLOBAL_MEMORY)_LIMIT|ABANDONED_QUERY|SERVER_SHUTTING_DOWN)$/;

interface Stage {
  readonly stageStats: { readonly processedInputPositions: number; readonly totalTasks: number };
  readonly subStages: readonly Stage[];
}

/**
 * The error for a statement that commits by itself and has failed, if nobody can tell whether it took effect.
 * A connector commits before Trino marks the query finished, so even a confirmed cancel may have come too late.
 */
export async function unknownOutcome(
  query: TrinoQuery,
  error: unknown,
  hasStages: boolean,
): Promise<Error | undefined> {
  if (!query.hasStarted) return undefined;
  if (error instanceof GatewayError) return outcomeUnknownError(error.message);
  if (!(error instanceof TrinoFailure) || !INTERRUPTIONS.test(error.errorName)) return undefined;
  if (hasStages && (await stoppedBeforeCommit(query).catch(() => false))) return undefined;
  return outcomeUnknownError(
    `Trino query ${query.id} was stopped (${error.errorName}) when it may have been committing`,
  );
}

/**
 * The last stage commits once each writer task under it has sent its row count. Only the final figures are exact, and a
 * stage's state says nothing: one that was aborted can be FINISHED.
 */
async function stoppedBeforeCommit({ id, request: { endpoint, headers } }: TrinoQuery): Promise<boolean> {
  const signal = AbortSignal.timeout(FINAL_REPORT_MS);
  const identity = { 'x-trino-user': headers['x-trino-user'] as string };
  for (; ; await delay(PAUSE_MS)) {
    const { body } = await endpoint.send('GET', `/v1/query/${encodeURIComponent(id)}`, identity, undefined, signal);
    const report: { finalQueryInfo: boolean; outputStage?: Stage; stages?: unknown } = JSON.parse(body.toString());
    if (!report.finalQueryInfo) continue;
    const last = report.outputStage;
    // Later versions of Trino list the stages in another form.
    if (!last) return !report.stages;
    return (
      last.stageStats.processedInputPositions === 0 &&
      last.subStages.some(({ stageStats }) => stageStats.totalTasks > 0)
    );
  }
}
