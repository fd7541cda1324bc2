import { setTimeout as delay } from 'node:timers/promises';
import { GatewayError, outcomeUnknownError } from '../../errors.js';
import { TrinoFailure } from './errors.js';
import type { TrinoQuery } from './query.js';

const FINAL_REPORT_MS = 5000;
const PAUSE_MS = 50;
/** They end a query from outside, wherever it is. */
const INTERRUPTIONS =
  /^(USER_CANCELED|ADMINISTRATIVELY_\w+|EXCEEDED_(TIME|CPU|SCAN|GLOBAL_MEMORY)_LIMIT|CLUSTER_OUT_OF_MEMORY|ABANDONED_QUERY|SERVER_SHUTTING_DOWN)$/;
/** Trino's types of the queries that work in stages. `CREATE TABLE AS` is an INSERT. */
const STAGED = /^(INSERT|UPDATE|DELETE|MERGE)$/;

interface Stage {
  readonly stageStats: { readonly processedInputPositions: number; readonly totalTasks: number };
  readonly subStages: readonly Stage[];
}

interface Report {
  readonly finalQueryInfo: boolean;
  readonly queryType?: string;
  readonly outputStage?: Stage;
  /** Later versions of Trino have this in place of `outputStage`. */
  readonly stages?: unknown;
}

/**
 * The error for a statement that commits and has failed, if the failure leaves open whether it took effect.
 * A connector commits before Trino marks the query finished, so even a confirmed cancel may have come too late.
 */
export function unknownOutcome(error: unknown): GatewayError | undefined {
  if (error instanceof GatewayError)
    return error.reason === 'server-unreachable' ? undefined : outcomeUnknownError(error.message);
  if (!(error instanceof TrinoFailure)) return undefined;
  const { queryId, errorName, isCommitInDoubt } = error;
  if (isCommitInDoubt) return outcomeUnknownError(`the catalog did not confirm the commit of Trino query ${queryId}`);
  if (!INTERRUPTIONS.test(errorName)) return undefined;
  return outcomeUnknownError(`Trino query ${queryId} was stopped (${errorName}) when it may have been committing`);
}

/** Whether Trino's report on a stopped write shows that it had not come to its commit. */
export async function stoppedBeforeCommit(query: TrinoQuery, error: unknown): Promise<boolean> {
  if (!(error instanceof TrinoFailure) || error.isCommitInDoubt) return false;
  const report = await finalReport(query).catch(() => undefined);
  // A change of the schema has no stages, and goes on after Trino has reported it cancelled.
  if (!report || !STAGED.test(report.queryType ?? '')) return false;
  const last = report.outputStage;
  if (!last) return !report.stages;
  // The last stage commits once each writer task under it has sent its row count. A stage's state says nothing: one
  // that was aborted can be FINISHED.
  return (
    last.stageStats.processedInputPositions === 0 && last.subStages.some(({ stageStats }) => stageStats.totalTasks > 0)
  );
}

/** Only its figures are exact. */
async function finalReport({ id, identity, request: { endpoint } }: TrinoQuery): Promise<Report> {
  const signal = AbortSignal.timeout(FINAL_REPORT_MS);
  for (; ; await delay(PAUSE_MS)) {
    const { body } = await endpoint.send('GET', `/v1/query/${encodeURIComponent(id)}`, identity, undefined, signal);
    const report: Report = JSON.parse(body.toString());
    if (report.finalQueryInfo) return report;
  }
}
