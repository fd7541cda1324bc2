import { orNoLimit } from '../../admission/queue-properties.js';
import type { GatewayLoad } from '../../cluster/topics.js';
import type { Sources } from '../sources.js';
import { shownText } from '../statement-text.js';
import { queuesInForce } from '../tables/definitions.js';

const MAX_STATEMENTS = 50;
const MAX_TEXT_LENGTH = 300;

/** What one gateway is doing, briefly enough to be asked every second. It is for admins. */
export function loadOf(sources: Sources): GatewayLoad {
  const clients = [...sources.clients()];
  const now = performance.now();
  return {
    clients: clients.length,
    queues: queuesInForce(sources).flatMap(({ warehouse, name }) => {
      const live = sources.admission.queue(warehouse, name);
      if (!live) return [];
      const { concurrency, running, waiting } = live.queue.activity();
      return [{ warehouse, queue: name, max_concurrency: orNoLimit(concurrency), running, waiting }];
    }),
    statements: clients
      .flatMap(({ state, run, pid, facts }) => (state === 'active' && run ? [{ run, pid, facts }] : []))
      .sort((one, other) => one.run.arrivedAt - other.run.arrivedAt)
      .slice(0, MAX_STATEMENTS)
      .map(({ run, pid, facts }) => ({
        pid,
        warehouse: facts.warehouse,
        user: facts.user,
        queue: run.placement?.queue ?? null,
        stage: run.stage,
        duration_ms: Math.round(now - run.arrivedAt),
        query: shownText(run, MAX_TEXT_LENGTH),
      })),
  };
}
