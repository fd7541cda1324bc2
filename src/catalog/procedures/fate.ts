import type { Limits } from '../../admission/limits.js';
import type { Policy } from '../../admission/policy.js';
import { LOCAL, SERVERLESS } from '../../admission/queue-properties.js';
import type { ClientActivity } from '../activity.js';
import type { Explanation } from '../sources.js';

type Fate = [resource: string | null, treatment: string | null];

/** Where a statement of this queue would start, if anywhere, and what could happen to it there. */
export function fateOf(policy: Policy, limits: Limits, client: ClientActivity, explanation: Explanation): Fate {
  if (policy.isServerless) return [SERVERLESS, "the queue's computing_resource is serverless"];
  const [resource, treatment] = underLimits(policy, limits, client, explanation);
  if (resource === SERVERLESS && client.settings.wantsServerless) return [resource, treatment];
  return policy.isDryRun && treatment !== null
    ? [LOCAL, `only recorded (dry_run): ${treatment}`]
    : [resource, treatment];
}

function underLimits(
  policy: Policy,
  limits: Limits,
  client: ClientActivity,
  { facts, lastingEffect }: Explanation,
): Fate {
  const { rerunOn, thresholdMs, costThreshold } = policy;
  if (limits.isBlockList) return [null, 'refused: the queue is a block list'];
  if (client.settings.wantsServerless) return [SERVERLESS, 'hg_computing_resource is serverless'];
  const whenBig = rerunOn === undefined ? 'refused' : `sent to ${rerunOn}`;
  const watched = policy.whyWatched({ database: client.facts.database, digest: facts.digest });
  if (watched !== undefined) return [rerunOn ?? null, `${whenBig}: ${watched}`];
  const steps: string[] = [];
  if (costThreshold < Infinity) steps.push(`${whenBig} if its estimated cost is over ${costThreshold}`);
  if (thresholdMs < Infinity) {
    const rerun = lastingEffect === undefined ? `rerun on ${rerunOn}` : `not rerun, because ${lastingEffect}`;
    steps.push(`cancelled after ${thresholdMs / 1000} s${rerunOn === undefined ? '' : `, and ${rerun}`}`);
  }
  return [LOCAL, steps.join('; ') || null];
}
