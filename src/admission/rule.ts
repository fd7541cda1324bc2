import { CONDITION_NAMES, CONDITIONS, type ConditionName, type Subject } from './conditions.js';
import type { QueueDefinition } from './definitions.js';
import type { Placement } from './ticket.js';

export interface Test {
  readonly condition: ConditionName;
  readonly values: readonly string[];
  readonly holds: (subject: Subject) => boolean;
}

/** A classifier, ready to be tried. */
export interface Rule {
  /** Its place in the order of trial, from 0. */
  readonly rank: number;
  readonly priority: number;
  readonly placement: Placement;
  readonly tests: readonly Test[];
}

/** In the order of trial: by priority, highest first, then by queue name, then by classifier name. */
export function compileRules(queues: readonly QueueDefinition[]): Rule[] {
  return queues
    .flatMap((queue) => queue.classifiers.map((classifier) => ({ queue, classifier })))
    .sort(
      (a, b) =>
        b.classifier.priority - a.classifier.priority ||
        compare(a.queue.name, b.queue.name) ||
        compare(a.classifier.name, b.classifier.name),
    )
    .map(({ queue, classifier }, rank) => ({
      rank,
      priority: classifier.priority,
      placement: { warehouse: queue.warehouse, queue: queue.name, classifier: classifier.name },
      tests: CONDITION_NAMES.flatMap((condition) => {
        const values = classifier.conditions[condition];
        return values ? [{ condition, values, holds: CONDITIONS[condition].compile(values) }] : [];
      }),
    }));
}

export function matches(rule: Rule, subject: Subject): boolean {
  return rule.tests.length > 0 && rule.tests.every((test) => test.holds(subject));
}

/** Not by locale, so that the order is the same on every machine. */
function compare(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}
