import type { ReactElement } from 'react';
import { QueueDialog } from '../../changes/queue-dialog';
import type { QueueLoad, Warehouse } from '../../data/contract';
import { useSession } from '../../data/session';
import { duration } from '../../lib/format';
import { Badge } from '../../ui/badge';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Count, Usage } from '../../ui/figures';
import { useOverlays } from '../../ui/overlays';
import { QueueName } from '../../ui/queue-name';
import { Table } from '../../ui/table';
import { seriesKey } from './use-history';

const MOST_QUEUES = 12;
const STATE_TONES = { running: 'good', paused: 'warn', suspended: 'warn', down: 'bad' } as const;
const ENGINES = { postgres: 'PostgreSQL', mysql: 'MySQL or MariaDB', duckdb: 'DuckDB', trino: 'Trino' };

export function QueuesNow({ queues }: { queues: readonly QueueLoad[] }): ReactElement {
  const { is_admin: isAdmin } = useSession();
  const { open } = useOverlays();
  // A short list keeps its order, so that no row moves from under the pointer.
  const isLong = queues.length > MOST_QUEUES;
  const busiest = isLong ? queues.toSorted((a, b) => b.waiting + b.running - a.waiting - a.running) : queues;
  return (
    <Card title="Queues" note={isLong && `The ${MOST_QUEUES} busiest of ${queues.length}`}>
      <Table
        rows={busiest.slice(0, MOST_QUEUES)}
        keyOf={({ warehouse, name }): string => seriesKey({ warehouse, queue: name })}
        columns={[
          {
            title: 'Queue',
            kind: 'main',
            cell: (queue) => <QueueName warehouse={queue.warehouse} queue={queue.name} />,
          },
          {
            title: 'Running',
            cell: (queue) => <Usage used={queue.running} limit={queue.max_concurrency} tone="accent" />,
          },
          {
            title: 'Waiting',
            cell: (queue) => <Usage used={queue.waiting} limit={queue.max_queue_size} tone="warn" />,
          },
          {
            title: 'Longest wait',
            kind: 'number',
            cell: (queue) => duration(queue.waiting > 0 ? queue.longest_wait_ms : null),
          },
          isAdmin && {
            title: 'Actions',
            kind: 'actions',
            cell: ({ warehouse, name }) => (
              <Button
                compact
                label={`Edit ${name}`}
                onClick={(): void => open(<QueueDialog warehouse={warehouse} queue={name} />)}
              >
                Edit
              </Button>
            ),
          },
        ]}
      />
    </Card>
  );
}

export function Warehouses({ warehouses }: { warehouses: readonly Warehouse[] }): ReactElement {
  return (
    <Card title="Warehouses">
      <Table
        rows={warehouses}
        keyOf={({ name }): string => name}
        columns={[
          {
            title: 'Warehouse',
            kind: 'main',
            cell: ({ name, engine, state, is_default }) => (
              <>
                {name} <Badge tone={STATE_TONES[state]}>{state}</Badge>
                <div className="muted small">
                  {ENGINES[engine]}
                  {is_default && warehouses.length > 1 && ', the default'}
                </div>
              </>
            ),
          },
          { title: 'Slots', cell: (each) => <Usage used={each.slots_in_use} limit={each.slots} tone="accent" /> },
          { title: 'Clients', kind: 'number', cell: (each) => <Count value={each.clients} /> },
          { title: 'Connections', kind: 'number', cell: (each) => <Count value={each.server_connections} /> },
        ]}
      />
    </Card>
  );
}
