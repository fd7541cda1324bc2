import { Plus, Signpost, Trash2 } from 'lucide-react';
import type { ReactElement } from 'react';
import { ClassifierDialog } from '../../changes/classifier-dialog';
import { DropClassifier } from '../../changes/confirmations';
import type { Classifier, Queue } from '../../data/contract';
import { useSession } from '../../data/session';
import { count } from '../../lib/format';
import { DEFAULT_QUEUE } from '../../lib/queues';
import { Badge } from '../../ui/badge';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { useOverlays } from '../../ui/overlays';
import { QueueName } from '../../ui/queue-name';
import { Empty } from '../../ui/states';
import { Table } from '../../ui/table';

const VALUES_SHOWN = 6;

interface Rule {
  readonly warehouse: string;
  readonly queue: string;
  readonly classifier: Classifier;
}

const compare = (a: string, b: string): number => Number(a > b) - Number(a < b);

function inOrderOfTrial(queues: readonly Queue[]): Rule[] {
  return queues
    .flatMap(({ warehouse, name, classifiers }) =>
      classifiers.map((classifier) => ({ warehouse, queue: name, classifier })),
    )
    .toSorted(
      (a, b) =>
        compare(a.warehouse, b.warehouse) ||
        b.classifier.priority - a.classifier.priority ||
        compare(a.queue, b.queue) ||
        compare(a.classifier.name, b.classifier.name),
    );
}

export function ClassifierTable({ queues, home }: { queues: readonly Queue[]; home: string }): ReactElement {
  const { is_admin: isAdmin } = useSession();
  const { open } = useOverlays();
  const first = queues.find(({ warehouse, name }) => warehouse === home && name !== DEFAULT_QUEUE);
  const add = first && (
    <Button compact icon={Plus} onClick={(): void => open(<ClassifierDialog warehouse={home} queue={first.name} />)}>
      New classifier
    </Button>
  );
  return (
    <Card
      title="Classifiers"
      note="In the order in which they are tried. The first match wins."
      actions={isAdmin && add}
    >
      <Table
        rows={inOrderOfTrial(queues)}
        keyOf={({ warehouse, queue, classifier }): string => JSON.stringify([warehouse, queue, classifier.name])}
        empty={
          <Empty icon={Signpost} title="Everything goes to the default queue">
            A classifier sends statements to a queue by their user, application, tables or digest.
            {isAdmin && !first && ' Make a queue first.'}
          </Empty>
        }
        columns={[
          { title: 'Priority', cell: ({ classifier }) => classifier.priority },
          { title: 'Classifier', cell: ({ classifier }) => <strong className="name">{classifier.name}</strong> },
          { title: 'Matches when', kind: 'main', cell: ({ classifier }) => <Conditions classifier={classifier} /> },
          { title: 'Sends to', cell: ({ warehouse, queue }) => <QueueName warehouse={warehouse} queue={queue} /> },
          isAdmin && { title: 'Actions', kind: 'actions', cell: (rule) => <Actions rule={rule} /> },
        ]}
      />
    </Card>
  );
}

function Conditions({ classifier }: { classifier: Classifier }): ReactElement {
  const conditions = Object.entries(classifier.conditions);
  if (conditions.length === 0) return <Badge tone="warn">no condition, so it matches nothing</Badge>;
  return (
    <ul>
      {conditions.map(([name, values], line) => (
        <li key={name} className="muted">
          {line > 0 && 'and '}
          {name} is{' '}
          {values.slice(0, VALUES_SHOWN).map((value, index) => (
            <span key={value}>
              {index > 0 && ' or '}
              <code className="value">{value || "''"}</code>
            </span>
          ))}
          {values.length > VALUES_SHOWN && ` or ${count(values.length - VALUES_SHOWN)} more`}
        </li>
      ))}
    </ul>
  );
}

function Actions({ rule }: { rule: Rule }): ReactElement {
  const { open } = useOverlays();
  const { name } = rule.classifier;
  return (
    <>
      <Button compact label={`Edit classifier ${name}`} onClick={(): void => open(<ClassifierDialog {...rule} />)}>
        Edit
      </Button>
      <Button
        look="quiet"
        icon={Trash2}
        label={`Drop classifier ${name}`}
        onClick={(): void => open(<DropClassifier {...rule} name={name} />)}
      />
    </>
  );
}
