import { CONDITIONS, type Subject } from '../../admission/conditions.js';
import { DEFAULT_QUEUE } from '../../admission/definitions.js';
import { describePlacement } from '../../admission/placement.js';
import { matches, type Rule } from '../../admission/rule.js';
import type { Row } from '../../engines/engine.js';
import { columnsOf } from '../tables/table.js';
import { truncate } from '../text.js';
import { fateOf } from './fate.js';
import type { Call, Procedure } from './procedure.js';

function mismatch(rule: Rule, subject: Subject): string {
  const failed = rule.tests.find((test) => !test.holds(subject));
  if (!failed) return 'it has no conditions';
  const list = (values: readonly string[]): string => truncate(values.join(', '), 200) || 'empty';
  return `${failed.condition} is ${list(CONDITIONS[failed.condition].observed(subject))}, not ${list(failed.values)}`;
}

async function explain({ sources, client, warehouse }: Call, sql: string): Promise<Row[]> {
  const explanation = await sources.explain(client, sql);
  const { facts, fixedPlan, tags } = explanation;
  const subject = { facts, client: client.facts, tags };
  const placement = sources.admission.place(facts, client.facts, tags);
  let bypass: string | undefined;
  if (fixedPlan) bypass = 'a fixed plan skips the queues';
  else if (facts.command === undefined) bypass = 'queues do not govern this kind of statement';
  const passedOver = bypass ?? `${describePlacement(placement)} comes first`;
  const { door, classifiers } = sources.admission.warehouse(warehouse);
  const queue = bypass === undefined ? sources.admission.queueFor(placement) : undefined;
  const fate = fateOf(door.state, queue, client, explanation);

  const rows: Row[] = classifiers.rules.map((rule) => {
    const matched = matches(rule, subject);
    const chosen = bypass === undefined && rule.placement === placement;
    const reason = matched ? `matched${chosen ? '' : `, but ${passedOver}`}` : mismatch(rule, subject);
    const { queue: name, classifier = null } = rule.placement;
    return [
      warehouse,
      name,
      classifier,
      rule.priority,
      matched,
      chosen,
      reason,
      facts.digest,
      ...(chosen ? fate : [null, null]),
    ];
  });
  if (bypass !== undefined) rows.push([warehouse, null, null, null, true, true, bypass, facts.digest, ...fate]);
  else if (placement.classifier === undefined) {
    rows.push([warehouse, DEFAULT_QUEUE, null, null, true, true, 'no classifier matched', facts.digest, ...fate]);
  }
  return rows;
}

export const EXPLAIN: Procedure = {
  name: 'sluice.explain',
  required: ['statement'],
  public: true,
  exactArguments: true,
  columns: columnsOf({
    warehouse_name: 'text',
    query_queue_name: 'text',
    classifier_name: 'text',
    priority: 'int32',
    matched: 'boolean',
    chosen: 'boolean',
    reason: 'text',
    digest: 'text',
    computing_resource: 'text',
    treatment: 'text',
  }),
  run: explain,
};
