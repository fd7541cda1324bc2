import { EXPLAIN } from '../../../catalog/procedures/explain.js';
import type { Explanation } from '../../../catalog/sources.js';
import type { Verdict } from '../contract/index.js';
import { blaming } from '../failures.js';
import type { Handlers } from '../handler.js';

export const EXPLAIN_HANDLERS: Handlers<'POST /api/explain'> = {
  'POST /api/explain': async ({ sources, caller, body }) => {
    // Only a real session can ask the server's catalog what the statement touches.
    const { session, driver } = await caller.connect(body);
    const explanation = await blaming('sql', () => sources.explain(session, body.sql)).finally(driver.sayGoodbye);
    const { warehouse, user, applicationName } = session.facts;
    const facts = {
      ...session.facts,
      user: body.user ?? user,
      applicationName: body.application_name ?? applicationName,
    };
    const rows = await EXPLAIN.run(
      {
        sources: { ...sources, explain: async (): Promise<Explanation> => explanation },
        client: Object.create(caller, { facts: { value: facts } }),
        warehouse,
        execution: { signal: caller.signal, notice: ({ message }): void => sources.log.debug(message) },
      },
      body.sql,
    );
    const verdicts = (rows ?? []).map(
      ([, queue, classifier, priority, matched, chosen, reason, , resource, treatment]) => ({
        queue,
        classifier,
        priority,
        matched,
        chosen,
        reason,
        computing_resource: resource,
        treatment,
      }),
    );
    return { warehouse, digest: explanation.facts.digest, verdicts: verdicts as Verdict[] };
  },
};
