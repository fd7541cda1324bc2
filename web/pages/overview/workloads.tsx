import { Coffee } from 'lucide-react';
import type { ReactElement } from 'react';
import { CancelWorkload } from '../../changes/cancel-workload';
import { DigestDialog } from '../../changes/digest-dialog';
import type { Workload } from '../../data/contract';
import { useSession } from '../../data/session';
import { duration, sum } from '../../lib/format';
import { linkTo } from '../../lib/location';
import { tidy } from '../../lib/sql-tokens';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Count, Meter } from '../../ui/figures';
import { useOverlays } from '../../ui/overlays';
import { QueueName } from '../../ui/queue-name';
import { Sender } from '../../ui/sender';
import { ShortcutShares } from '../../ui/shortcuts';
import { SqlLine } from '../../ui/sql';
import { Empty } from '../../ui/states';
import { Table } from '../../ui/table';

const SHOWN = 8;

export function Workloads({ workloads }: { workloads: readonly Workload[] }): ReactElement {
  const { is_admin: isAdmin } = useSession();
  const { open } = useOverlays();
  const totalMs = sum(workloads, (each) => each.recent_ms) || 1;
  return (
    <Card
      title={isAdmin ? 'Heaviest statements' : 'Your heaviest statements'}
      note="Those that wait, and then by time spent in the last minute"
    >
      <Table
        rows={workloads.toSorted((a, b) => Math.sign(b.waiting) - Math.sign(a.waiting)).slice(0, SHOWN)}
        keyOf={({ warehouse, database, user, digest }): string => JSON.stringify([warehouse, database, user, digest])}
        empty={<Empty icon={Coffee} title="No statement in the last minute" />}
        columns={[
          {
            title: 'Statement',
            kind: 'main',
            cell: (each) => (
              <>
                <SqlLine sql={tidy(each.query)} href={linkTo('/activity', { digest: each.digest })} />
                <ShortcutShares workload={each} />
              </>
            ),
          },
          { title: 'From', cell: (each) => <Sender user={each.user} application={each.application_name} /> },
          { title: 'Queue', cell: (each) => <QueueName warehouse={each.warehouse} queue={each.queue} /> },
          {
            title: 'Time',
            cell: (each) => (
              <div className="usage">
                <span className="nowrap">
                  {duration(each.recent_ms)}{' '}
                  <span className="muted">{Math.round((100 * each.recent_ms) / totalMs)}%</span>
                </span>
                <Meter share={each.recent_ms / totalMs} tone="accent" />
              </div>
            ),
          },
          { title: 'Running', kind: 'number', cell: (each) => <Count value={each.running} /> },
          { title: 'Waiting', kind: 'number', cell: (each) => <Count value={each.waiting} tone="warn" /> },
          { title: 'Calls', kind: 'number', cell: (each) => <Count value={each.recent_calls} /> },
          { title: 'Failed', kind: 'number', cell: (each) => <Count value={each.recent_errors} tone="bad" /> },
          {
            title: 'Actions',
            kind: 'actions',
            cell: (each) => (
              <>
                {isAdmin && each.queue !== null && (
                  <Button
                    compact
                    onClick={(): void => open(<DigestDialog statement={{ ...each, query: tidy(each.query) }} />)}
                  >
                    Limit…
                  </Button>
                )}
                <CancelWorkload compact workload={each} />
              </>
            ),
          },
        ]}
      />
    </Card>
  );
}
