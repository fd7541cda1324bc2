import { useQuery } from '@tanstack/react-query';
import { CircleOff } from 'lucide-react';
import type { ReactElement } from 'react';
import type { ResponseOf } from '../../data/contract';
import { hasStatus, request } from '../../data/request';
import { count, duration, moment, sum } from '../../lib/format';
import { linkTo, setParams } from '../../lib/location';
import { StatusBadge } from '../../ui/badge';
import { Dialog } from '../../ui/dialog';
import { Facts } from '../../ui/figures';
import { QueueName } from '../../ui/queue-name';
import { SqlBlock } from '../../ui/sql';
import { Empty, Loaded } from '../../ui/states';
import { isInFlight, QueryActions } from './query-table';
import { Timeline } from './timeline';

type Story = ResponseOf<'GET /api/queries/:id'>;

const POLL_MS = 1000;

export function Detail({ id }: { id: string }): ReactElement {
  const story = useQuery({
    queryKey: ['GET /api/queries/:id', id],
    queryFn: (): Promise<Story> => request('GET /api/queries/:id', { params: { id } }),
    // A statement that has just ended may take a moment to reach the log.
    retry: 1,
    refetchInterval: ({ state }): number | false =>
      !hasStatus(state.error, 404) && state.data?.timeline.some(({ outcome }) => outcome === null) ? POLL_MS : false,
  });
  return (
    <Dialog drawer title="Statement" onClose={(): void => setParams({ id: null })}>
      <div className="dialog-body stack">
        {hasStatus(story.error, 404) ? (
          <Empty icon={CircleOff} title="There is no record of this statement">
            The history keeps those that were slow, waited or failed, and shows each only to its own user and to admins.
          </Empty>
        ) : (
          <Loaded from={story}>{(data): ReactElement => <Told story={data} />}</Loaded>
        )}
      </div>
    </Dialog>
  );
}

function Told({ story: { query, timeline } }: { story: Story }): ReactElement {
  const { digest } = query;
  const rows = query.result_rows || query.affected_rows;
  return (
    <>
      <div className="row">
        <StatusBadge status={query.status} />
        <span className="muted">
          {query.stage !== query.status && query.stage && `${query.stage}, `}
          {duration(sum(timeline, (phase) => phase.duration_ms))} {isInFlight(query) ? 'so far' : 'in all'}
        </span>
        <div className="row push">
          <QueryActions query={query} />
        </div>
      </div>
      <SqlBlock sql={query.query} />
      <h3>Timeline</h3>
      <Timeline phases={timeline} />
      {query.shortcuts.length > 0 && (
        <>
          <h3>Shortcuts</h3>
          <div className="shortcuts">{query.shortcuts.map(({ description }) => description).join('\n')}</div>
        </>
      )}
      <h3>Details</h3>
      <Facts
        facts={{
          Queue: query.fixed_plan ? (
            'None: a fixed plan'
          ) : (
            <QueueName warehouse={query.warehouse} queue={query.queue} />
          ),
          Classifier: query.classifier,
          User: query.user,
          Application: query.application_name,
          Client: [query.client_address, query.pid && `pid ${query.pid}`].filter(Boolean).join(', '),
          Warehouse: query.warehouse,
          Database: query.database,
          Started: moment(query.started_at),
          Rows: query.status === 'succeeded' && count(rows),
          SQLSTATE: query.sql_state,
          'Query id': query.id,
        }}
      />
      <Facts
        facts={{
          'Digest, to see all like it': digest && (
            <a className="nowrap" href={linkTo('/activity', { digest })}>
              <code>{digest}</code>
            </a>
          ),
        }}
      />
    </>
  );
}
