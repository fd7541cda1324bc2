import { History } from 'lucide-react';
import type { ReactElement } from 'react';
import type { Statement } from '../../data/contract';
import { useSession } from '../../data/session';
import { SLOW_MS, useApi } from '../../data/use-api';
import { duration, moment } from '../../lib/format';
import { linkWith } from '../../lib/location';
import { StatusBadge } from '../../ui/badge';
import { Card } from '../../ui/card';
import { SqlLine } from '../../ui/sql';
import { Empty, Loaded } from '../../ui/states';

export function RecentRuns({ current }: { current: Statement | undefined }): ReactElement {
  const { user } = useSession();
  return (
    <Card title="Recent runs">
      <Loaded from={useApi('GET /api/statements', {}, SLOW_MS)}>
        {({ statements }): ReactElement =>
          statements.length === 0 ? (
            <Empty icon={History} title="None yet" />
          ) : (
            <ul className="runs">
              {statements
                .map((listed) => (listed.id === current?.id ? current : listed))
                .map((run) => (
                  <li key={run.id}>
                    <a href={linkWith({ run: run.id })} aria-current={run === current}>
                      <SqlLine sql={run.sql} />
                      <span className="row muted small">
                        <StatusBadge status={run.status} />
                        {duration(run.duration_ms)}
                        {run.user !== user && `, by ${run.user}`}
                        <span className="push">{moment(run.started_at)}</span>
                      </span>
                    </a>
                  </li>
                ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}
