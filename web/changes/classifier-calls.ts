import type { Call, Classifier } from '../data/contract';
import { call } from './change';

export interface Test {
  readonly condition: string;
  readonly value: string;
}

export interface ClassifierDraft {
  readonly queue: string;
  readonly name: string;
  /** Empty for the default. */
  readonly priority: string;
  readonly tests: readonly Test[];
}

export function testsOf(classifier: Classifier | undefined): Test[] {
  return Object.entries(classifier?.conditions ?? {}).flatMap(([condition, values]) =>
    values.map((value) => ({ condition, value })),
  );
}

function without(tests: readonly Test[], others: readonly Test[]): Test[] {
  return tests.filter(
    ({ condition, value }) => !others.some((other) => other.condition === condition && other.value === value),
  );
}

/** The calls that turn `present` into the draft. */
export function classifierCalls(
  { queue, name, priority, tests }: ClassifierDraft,
  present: Classifier | undefined,
): Call[] {
  const calls: Call[] = [];
  if (!present) calls.push(call('hg_create_classifier', queue, name, ...(priority ? [priority] : [])));
  else if (priority === '') calls.push(call('hg_remove_classifier_property', queue, name, 'priority'));
  else if (priority !== String(present.priority))
    calls.push(call('hg_set_classifier_property', queue, name, 'priority', priority));

  const had = testsOf(present);
  // A new line that was left empty asks for nothing, but a stored empty value matches clients without an application name.
  const additions = without(tests, had).filter(({ value }) => value !== '');
  // Additions go first: a condition that had lost its last value would match everything for a moment.
  for (const { condition, value } of additions) {
    calls.push(call('hg_set_classifier_rule_condition_value', queue, name, condition, value));
  }
  for (const { condition, value } of without(had, tests)) {
    calls.push(call('hg_remove_classifier_rule_condition_value', queue, name, condition, value));
  }
  return calls;
}
