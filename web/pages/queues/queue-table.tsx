import { Eraser, Plus, Trash2 } from 'lucide-react';
import type { ReactElement } from 'react';
import { ClearQueue, DropQueue } from '../../changes/confirmations';
import { QueueDialog } from '../../changes/queue-dialog';
import type { Definitions } from '../../changes/with-queues';
import type { Queue } from '../../data/contract';
import { useSession } from '../../data/session';
import { duration } from '../../lib/format';
import { linkTo } from '../../lib/location';
import { DEFAULT_QUEUE } from '../../lib/queues';
import { Badge } from '../../ui/badge';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Count, Usage } from '../../ui/figures';
import { useOverlays } from '../../ui/overlays';
import { QueueName } from '../../ui/queue-name';
import { Table } from '../../ui/table';
import { rulesOf } from './rules';

export function QueueTable({ definitions, home }: { definitions: Definitions; home: string }): ReactElement {
  const { is_admin: isAdmin } = useSession();
  const { open } = useOverlays();
  const add = (
    <Button look="primary" compact icon={Plus} onClick={(): void => open(<QueueDialog warehouse={home} />)}>
      New queue
    </Button>
  );
  return (
    <Card
      title="Queues"
      note={`Totals are since the gateway started.${isAdmin ? '' : ' Only an admin can change a queue.'}`}
      actions={isAdmin && add}
    >
      <Table
        rows={definitions.queues}
        keyOf={({ warehouse, name }): string => `${warehouse}.${name}`}
        columns={[
          {
            title: 'Queue',
            kind: 'main',
            cell: (queue) => <Described queue={queue} defaults={definitions.property_defaults} />,
          },
          {
            title: 'Running',
            cell: (queue) => <Usage used={queue.running} limit={queue.max_concurrency} tone="accent" />,
          },
          {
            title: 'Waiting',
            cell: (queue) => <Usage used={queue.waiting} limit={queue.max_queue_size} tone="warn" />,
          },
          { title: 'Admitted', kind: 'number', cell: ({ totals }) => <Count value={totals.admitted} /> },
          { title: 'Refused', kind: 'number', cell: ({ totals }) => <Count value={totals.refused} tone="bad" /> },
          { title: 'Killed', kind: 'number', cell: ({ totals }) => <Count value={totals.killed} tone="bad" /> },
          { title: 'Rerun', kind: 'number', cell: ({ totals }) => <Count value={totals.rerun} /> },
          { title: 'p50', kind: 'number', cell: ({ totals }) => duration(totals.p50_ms) },
          { title: 'p99', kind: 'number', cell: ({ totals }) => duration(totals.p99_ms) },
          isAdmin && { title: 'Actions', kind: 'actions', cell: (queue) => <Actions queue={queue} /> },
        ]}
      />
    </Card>
  );
}

function Described({ queue, defaults }: { queue: Queue; defaults: Queue['properties'] }): ReactElement {
  const { warehouse, name } = queue;
  return (
    <div className="row">
      <a className="plain-link" href={linkTo('/activity', { warehouse, queue: name })}>
        <QueueName warehouse={warehouse} queue={name} />
      </a>
      {name === DEFAULT_QUEUE && <span className="muted small">for all that no classifier matches</span>}
      {name !== DEFAULT_QUEUE && queue.classifiers.length === 0 && <Badge tone="warn">no classifier yet</Badge>}
      {rulesOf(queue.properties, defaults).map((rule) => (
        <Badge key={rule}>{rule}</Badge>
      ))}
    </div>
  );
}

function Actions({ queue: { warehouse, name } }: { queue: Queue }): ReactElement {
  const { open } = useOverlays();
  const target = { warehouse, queue: name };
  return (
    <>
      <Button compact label={`Edit ${name}`} onClick={(): void => open(<QueueDialog {...target} />)}>
        Edit
      </Button>
      <Button
        look="quiet"
        icon={Eraser}
        label={`Clear ${name}`}
        onClick={(): void => open(<ClearQueue {...target} />)}
      />
      <Button
        look="quiet"
        icon={Trash2}
        label={`Drop ${name}`}
        disabled={name === DEFAULT_QUEUE}
        onClick={(): void => open(<DropQueue {...target} />)}
      />
    </>
  );
}
