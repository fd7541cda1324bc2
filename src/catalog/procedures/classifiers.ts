import { DEFAULT_PRIORITY, DEFAULT_QUEUE, queuesOf } from '../../admission/definitions.js';
import { titleOf } from '../../admission/limits.js';
import { GatewayError } from '../../errors.js';
import { cite } from '../text.js';
import { editClassifier, editQueue } from './edits.js';
import type { Call, Procedure } from './procedure.js';
import { checkName, checkRoom, readChoice, readInteger } from './values.js';

const MAX_CLASSIFIERS = 5000;

function readPriority(value: string | undefined): number {
  return value === undefined ? DEFAULT_PRIORITY : readInteger('priority', value, 1, 100);
}

function createClassifier(call: Call, queueName: string, name: string, priority?: string): Promise<void> {
  return editQueue(call, queueName, (queue, definitions) => {
    if (queueName === DEFAULT_QUEUE) {
      throw new GatewayError('bad-value', `${titleOf(queue)} takes no classifiers: it gets what none matches`);
    }
    checkName('classifier', name);
    const classifier = { name, priority: readPriority(priority), conditions: {} };
    if (queue.classifiers.some((each) => each.name === name)) {
      throw new GatewayError('already-exists', `classifier ${cite(name)} already exists in ${titleOf(queue)}`);
    }
    const count = queuesOf(definitions, call.warehouse).reduce((sum, each) => sum + each.classifiers.length, 0);
    checkRoom(count, MAX_CLASSIFIERS, `warehouse ${call.warehouse}`, 'classifiers');
    return { ...queue, classifiers: [...queue.classifiers, classifier] };
  });
}

/** Without a value it restores the default. */
function setProperty(call: Call, queue: string, name: string, key: string, value?: string): Promise<void> {
  return editClassifier(call, queue, name, (classifier) => {
    readChoice('classifier property', key, ['priority']);
    return { ...classifier, priority: readPriority(value) };
  });
}

export const CLASSIFIER_PROCEDURES: readonly Procedure[] = [
  { name: 'hg_create_classifier', required: ['queue', 'classifier'], optional: ['priority'], run: createClassifier },
  {
    name: 'hg_drop_classifier',
    required: ['queue', 'classifier'],
    run: (call, queue, name): Promise<void> => editClassifier(call, queue, name, () => undefined),
  },
  { name: 'hg_set_classifier_property', required: ['queue', 'classifier', 'key', 'value'], run: setProperty },
  { name: 'hg_remove_classifier_property', required: ['queue', 'classifier', 'key'], run: setProperty },
];
