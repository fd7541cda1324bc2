import { DEFAULT_QUEUE, queuesOf } from '../../../admission/definitions.js';
import type { Call } from '../contract/index.js';
import type { Handlers } from '../handler.js';
import { runCalls, type Step } from '../run-calls.js';

const HIGHEST_PRIORITY = 100;

export const CHANGE_HANDLERS: Handlers<'POST /api/calls' | 'PUT /api/digests/:digest/queue'> = {
  'POST /api/calls': ({ sources, caller, body }) => {
    const steps = body.calls.map((call, index) => ({ ...call, field: `calls.${index}` }));
    return runCalls(sources, caller, body, steps);
  },

  'PUT /api/digests/:digest/queue': ({ sources, caller, params: { digest }, body }) => {
    const queues = queuesOf(sources.definitions.current, caller.warehouse(body.warehouse));
    const target = queues.find(({ name }) => name === body.queue);
    const classifier = `digest_${digest}`;
    const steps: Step[] = [];
    const add = (procedure: string, values: Call['arguments'], field = 'queue'): void =>
      void steps.push({ procedure, arguments: values, field });

    if (!target) add('hg_create_query_queue', [body.queue, body.max_concurrency ?? -1, body.max_queue_size ?? -1]);
    for (const key of target ? (['max_concurrency', 'max_queue_size'] as const) : []) {
      const value = body[key];
      if (value !== undefined) add('hg_set_query_queue_property', [body.queue, key, value], key);
    }
    if (body.queue !== DEFAULT_QUEUE) {
      const known = target?.classifiers.find(({ name }) => name === classifier);
      if (!known) add('hg_create_classifier', [body.queue, classifier, HIGHEST_PRIORITY]);
      if (!known?.conditions.digest?.includes(digest)) {
        add('hg_set_classifier_rule_condition_value', [body.queue, classifier, 'digest', digest]);
      }
    }
    // Only the classifiers that this route makes are dropped. An admin's own may say more than the digest.
    for (const { name, classifiers } of queues) {
      const hasOne = classifiers.some((each) => each.name === classifier);
      if (hasOne && name !== body.queue) add('hg_drop_classifier', [name, classifier]);
    }
    return runCalls(sources, caller, body, steps);
  },
};
