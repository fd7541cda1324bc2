import type { WarehouseState } from '../../admission/definitions.js';
import type { Policy } from '../../admission/policy.js';
import { LOCAL, SERVERLESS } from '../../admission/queue-properties.js';
import type { LiveQueue } from '../../admission/warehouse-queues.js';
import type { ClientActivity } from '../activity.js';
import type { Explanation } from '../sources.js';

type Fate = [resource: string | null, treatment: string | null];

/** Where a statement would start, if anywhere, and what could happen to it. Without a queue: none governs it. */
export function fateOf(
  state: WarehouseState,
  queue: LiveQueue | undefined,
  client: ClientActivity,
  explanation: Explanation,
): Fate {
  if (state === 'suspended') return [null, 'refused: the warehouse is suspended'];
  const [resource, treatment] = queue ? inQueue(queue, client, explanation) : [LOCAL, null];
  if (state === 'running') return [resource, treatment];
  return [resource, `held while the warehouse is paused${treatment === null ? '' : `; ${treatment}`}`];
}

function inQueue({ policy, queue }: LiveQueue, client: ClientActivity, explanation: Explanation): Fate {
  const { isBlockList } = queue.limits;
  if (policy.isServerless) return [SERVERLESS, "the queue's computing_resource is serverless"];
  if (client.settings.wantsServerless && (!isBlockList || policy.isDryRun)) {
    return [SERVERLESS, 'hg_computing_resource is serverless'];
  }
  const fate: Fate = isBlockList ? [null, 'refused: the queue is a block list'] : ifBig(policy, client, explanation);
  return policy.isDryRun && fate[1] !== null ? [LOCAL, `only recorded (dry_run): ${fate[1]}`] : fate;
}

function ifBig(policy: Policy, client: ClientActivity, { facts, lastingEffect }: Explanation): Fate {
  const { rerunOn, thresholdMs, costThreshold } = policy;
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
