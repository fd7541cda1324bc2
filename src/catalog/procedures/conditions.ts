import { CONDITION_NAMES, CONDITIONS, type ConditionName } from '../../admission/conditions.js';
import { GatewayError } from '../../errors.js';
import { cite } from '../text.js';
import { editClassifier } from './edits.js';
import type { Call, Procedure } from './procedure.js';
import { badValue, checkRoom, readChoice } from './values.js';

const MAX_VALUES = 1000;
const MAX_VALUE_LENGTH = 512;

function readValue(condition: ConditionName, value: string): string {
  if (value.length > MAX_VALUE_LENGTH) throw badValue(condition, value, `at most ${MAX_VALUE_LENGTH} characters`);
  const canonical = CONDITIONS[condition].canonical(value);
  if (canonical === undefined) throw badValue(condition, value, CONDITIONS[condition].expects);
  return canonical;
}

function editValues(
  call: Call,
  [queue, name, conditionName]: readonly [string, string, string],
  edit: (values: readonly string[], condition: ConditionName) => readonly string[],
): Promise<void> {
  return editClassifier(call, queue, name, (classifier) => {
    const condition = readChoice('condition', conditionName, CONDITION_NAMES);
    const { [condition]: before = [], ...others } = classifier.conditions;
    const after = edit(before, condition);
    return { ...classifier, conditions: after.length > 0 ? { ...others, [condition]: after } : others };
  });
}

function addValue(call: Call, queue: string, classifier: string, name: string, text: string): Promise<void> {
  return editValues(call, [queue, classifier, name], (values, condition) => {
    const value = readValue(condition, text);
    if (values.includes(value)) return values;
    checkRoom(values.length, MAX_VALUES, `classifier ${cite(classifier)}`, `${condition} values`);
    return [...values, value];
  });
}

/** Without a value it removes them all. */
function removeValue(call: Call, queue: string, classifier: string, name: string, text?: string): Promise<void> {
  return editValues(call, [queue, classifier, name], (values, condition) => {
    const value = text === undefined ? undefined : readValue(condition, text);
    const kept = value === undefined ? [] : values.filter((each) => each !== value);
    if (kept.length < values.length) return kept;
    const missing = value === undefined ? 'condition' : `value ${cite(value)}`;
    throw new GatewayError('no-such-object', `classifier ${cite(classifier)} has no ${condition} ${missing}`);
  });
}

const TARGET = ['queue', 'classifier', 'condition'];

export const CONDITION_PROCEDURES: readonly Procedure[] = [
  { name: 'hg_set_classifier_rule_condition_value', required: [...TARGET, 'value'], run: addValue },
  { name: 'hg_remove_classifier_rule_condition_value', required: [...TARGET, 'value'], run: removeValue },
  { name: 'hg_remove_classifier_rule_condition', required: TARGET, run: removeValue },
];
