import { Plus, X } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import type { Classifier } from '../data/contract';
import { DEFAULT_QUEUE } from '../lib/queues';
import { Button } from '../ui/button';
import { SelectField, TextField } from '../ui/fields';
import { callsOn } from './change';
import { ChangeDialog } from './change-dialog';
import { classifierCalls, type Test, testsOf } from './classifier-calls';
import { type Definitions, WithQueues } from './with-queues';

interface Props {
  readonly warehouse: string;
  readonly queue: string;
  /** Without one, it makes a new classifier. */
  readonly classifier?: Classifier;
}

interface Line extends Test {
  readonly id: number;
}

export function ClassifierDialog(props: Props): ReactElement {
  const title = props.classifier ? `Edit ${props.classifier.name}` : 'New classifier';
  return (
    <WithQueues title={title}>
      {(definitions): ReactElement => <ClassifierForm {...props} title={title} definitions={definitions} />}
    </WithQueues>
  );
}

function ClassifierForm(props: Props & { title: string; definitions: Definitions }): ReactElement {
  const { warehouse, classifier, definitions } = props;
  const blank = (id: number): Line => ({ id, condition: definitions.conditions[0]?.name ?? '', value: '' });
  const [queue, setQueue] = useState(props.queue);
  const [name, setName] = useState(classifier?.name ?? '');
  const [priority, setPriority] = useState(String(classifier?.priority ?? ''));
  const [isNew, setIsNew] = useState(!classifier);
  const [lines, setLines] = useState(() =>
    classifier ? testsOf(classifier).map((test, id) => ({ ...test, id })) : [blank(0)],
  );

  const queues = definitions.queues.filter((each) => each.warehouse === warehouse && each.name !== DEFAULT_QUEUE);
  const siblings = queues.find((each) => each.name === queue)?.classifiers;
  const present = isNew ? undefined : siblings?.find((each) => each.name === name);
  const calls = classifierCalls({ queue, name, priority: priority.trim(), tests: lines }, present);
  const edit = (line: Line, change: Partial<Test>): void =>
    setLines(lines.map((each) => (each === line ? { ...line, ...change } : each)));

  return (
    <ChangeDialog
      title={props.title}
      verb={isNew ? 'Create classifier' : 'Apply'}
      change={name ? callsOn(warehouse, calls) : undefined}
      onPartlyDone={(): void => setIsNew(false)}
    >
      <div className="fields">
        {isNew && <TextField label="Name" required value={name} onChange={setName} />}
        {isNew && (
          <SelectField label="Sends to" options={queues.map((each) => each.name)} value={queue} onChange={setQueue} />
        )}
        <TextField
          label="Priority"
          hint="1 to 100; the highest is tried first"
          inputMode="numeric"
          placeholder="Default"
          value={priority}
          onChange={setPriority}
        />
      </div>
      <fieldset className="stack tight">
        <legend>Conditions</legend>
        <p className="hint">All must hold. Repeat a condition to accept any of several values.</p>
        {lines.map((line, index) => (
          <div key={line.id} className="condition-line">
            <SelectField
              hideLabel
              label={`Condition ${index + 1}`}
              options={definitions.conditions.map((each) => each.name)}
              value={line.condition}
              onChange={(condition): void => edit(line, { condition })}
            />
            <input
              aria-label={`Value ${index + 1}`}
              spellCheck={false}
              placeholder={definitions.conditions.find((each) => each.name === line.condition)?.expects}
              value={line.value}
              onChange={(event): void => edit(line, { value: event.target.value })}
            />
            <Button
              look="quiet"
              icon={X}
              label={`Remove condition ${index + 1}`}
              onClick={(): void => setLines(lines.filter((each) => each !== line))}
            />
          </div>
        ))}
        <div>
          <Button compact icon={Plus} onClick={(): void => setLines([...lines, blank((lines.at(-1)?.id ?? 0) + 1)])}>
            Add a condition
          </Button>
        </div>
      </fieldset>
    </ChangeDialog>
  );
}
