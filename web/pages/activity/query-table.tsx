import type { ReactElement } from 'react';
import { CancelDialog } from '../../changes/cancel-dialog';
import { DigestDialog } from '../../changes/digest-dialog';
import type { Query } from '../../data/contract';
import { useSession } from '../../data/session';
import { duration, moment } from '../../lib/format';
import { linkWith } from '../../lib/location';
import { Badge, StatusBadge } from '../../ui/badge';
import { Button } from '../../ui/button';
import { useOverlays } from '../../ui/overlays';
import { QueueName } from '../../ui/queue-name';
import { Sender } from '../../ui/sender';
import { SHORTCUT_NAMES } from '../../ui/shortcuts';
import { SqlLine } from '../../ui/sql';
import { Table } from '../../ui/table';

export const isInFlight = ({ status }: Query): boolean => status === 'running' || status === 'waiting';

export function QueryTable({ queries, empty }: { queries: readonly Query[]; empty: ReactElement }): ReactElement {
  return (
    <Table
      rows={queries}
      keyOf={({ id }): string => id}
      empty={empty}
      columns={[
        {
          title: 'Status',
          cell: (query) => (
            <div className="statuses">
              <StatusBadge status={query.status} />
              {query.rerun_of !== null && <Badge>rerun</Badge>}
              {[...new Set(query.shortcuts.map(({ kind }) => kind))].map((kind) => (
                <Badge key={kind}>{SHORTCUT_NAMES[kind]}</Badge>
              ))}
            </div>
          ),
        },
        {
          title: 'Statement',
          kind: 'main',
          cell: ({ id, query, message }) => (
            <>
              <SqlLine sql={query} href={linkWith({ id })} />
              {message && <div className="failure small">{message}</div>}
            </>
          ),
        },
        { title: 'From', cell: (query) => <Sender user={query.user} application={query.application_name} /> },
        { title: 'Queue', cell: (query) => <QueueName warehouse={query.warehouse} queue={query.queue} /> },
        { title: 'Started', kind: 'number', cell: (query) => moment(query.started_at) },
        { title: 'Waited', kind: 'number', cell: (query) => duration(query.queue_time_ms || null) },
        { title: 'In all', kind: 'number', cell: (query) => duration(query.duration_ms) },
        { title: 'Actions', kind: 'actions', cell: (query) => <QueryActions compact query={query} /> },
      ]}
    />
  );
}

export function QueryActions({ query, compact }: { query: Query; compact?: boolean }): ReactElement {
  const { is_admin: isAdmin } = useSession();
  const { open } = useOverlays();
  return (
    <>
      {isAdmin && query.queue !== null && (
        <Button compact={compact} onClick={(): void => open(<DigestDialog statement={query} />)}>
          {compact ? 'Limit…' : 'Give its digest a queue…'}
        </Button>
      )}
      {isInFlight(query) && (
        <Button compact={compact} onClick={(): void => open(<CancelDialog queries={[query]} />)}>
          Cancel…
        </Button>
      )}
    </>
  );
}
