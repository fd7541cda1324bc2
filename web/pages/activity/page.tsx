import './activity.css';
import { Coffee, History as HistoryIcon } from 'lucide-react';
import { type CSSProperties, type ReactElement, useState } from 'react';
import { CancelDialog } from '../../changes/cancel-dialog';
import { useSession } from '../../data/session';
import { FAST_MS, SLOW_MS, useApi } from '../../data/use-api';
import { count, plural } from '../../lib/format';
import { linkWith, useParam } from '../../lib/location';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { useOverlays } from '../../ui/overlays';
import { Empty, Loaded } from '../../ui/states';
import { Detail } from './detail';
import { Filters, useFilter, useStatus } from './filters';
import { IdleTransactions } from './idle-transactions';
import { QueryTable } from './query-table';

const MOST_IN_FLIGHT = 200;
/** Few enough that the history stays in sight. */
const FIRST_IN_FLIGHT = 6;
const PAGE_SIZE = 50;

export function ActivityPage(): ReactElement {
  const status = useStatus();
  const id = useParam('id');
  return (
    <>
      <Filters />
      {status !== 'succeeded' && status !== 'failed' && <InFlight status={status === 'all' ? 'active' : status} />}
      {status !== 'running' && status !== 'waiting' && <History status={status === 'all' ? 'finished' : status} />}
      {id && <Detail key={id} id={id} />}
    </>
  );
}

function InFlight({ status }: { status: 'active' | 'running' | 'waiting' }): ReactElement {
  const { open } = useOverlays();
  const [showsAll, setShowsAll] = useState(false);
  const filter = useFilter();
  const list = useApi('GET /api/queries', { query: { ...filter, status, limit: MOST_IN_FLIGHT } }, FAST_MS);
  const queries = list.data?.queries.toSorted((a, b) => b.duration_ms - a.duration_ms) ?? [];
  const active = list.data?.active ?? 0;
  const isNarrowed = Boolean(filter.queue ?? filter.user ?? filter.digest);
  const isFolded = status === 'active' && queries.length > FIRST_IN_FLIGHT;
  // The card grows but never shrinks, or the history below it would jump with every poll.
  const [mostRows, setMostRows] = useState(2);
  if (Math.min(queries.length, FIRST_IN_FLIGHT) > mostRows) setMostRows(Math.min(queries.length, FIRST_IN_FLIGHT));
  const fold = isFolded && (
    <Button compact onClick={(): void => setShowsAll(!showsAll)}>
      {showsAll ? 'Show fewer' : `Show all ${count(queries.length)}`}
    </Button>
  );
  const cancelAll = isNarrowed && queries.length > 1 && !list.isPlaceholderData && (
    <Button compact onClick={(): void => open(<CancelDialog queries={queries} />)}>
      Cancel these {count(queries.length)}…
    </Button>
  );
  const extent =
    active > queries.length ? `The newest ${count(queries.length)} of ${count(active)}` : plural(active, 'statement');
  const idle = list.data?.idle_transactions ?? [];
  return (
    <>
      <Card
        title="In flight"
        note={active > 0 && `${extent}, oldest first`}
        actions={
          <>
            {fold}
            {cancelAll}
          </>
        }
      >
        <div className="in-flight" style={{ '--rows': mostRows } as CSSProperties}>
          <Loaded from={list}>
            {(): ReactElement => (
              <QueryTable
                queries={isFolded && !showsAll ? queries.slice(0, FIRST_IN_FLIGHT) : queries}
                empty={
                  <Empty
                    icon={Coffee}
                    title={
                      isNarrowed || status !== 'active' ? 'Nothing in flight matches' : 'Nothing is running or waiting'
                    }
                  />
                }
              />
            )}
          </Loaded>
        </div>
      </Card>
      {idle.length > 0 && <IdleTransactions transactions={idle} />}
    </>
  );
}

function History({ status }: { status: 'finished' | 'succeeded' | 'failed' }): ReactElement {
  const { is_admin: isAdmin } = useSession();
  const filter = useFilter();
  const before = useParam('before');
  // Older pages do not change.
  const list = useApi(
    'GET /api/queries',
    { query: { ...filter, status, before, limit: PAGE_SIZE } },
    before ? undefined : SLOW_MS,
  );
  const next = list.data?.next;
  const isNarrowed = Boolean(filter.queue ?? filter.user ?? filter.digest) || status !== 'finished';
  const empty = (
    <Empty icon={HistoryIcon} title={isNarrowed ? 'Nothing in the history matches' : 'The history is empty'}>
      A statement that succeeds without waiting, within query-log.min-duration, is not kept.
    </Empty>
  );
  return (
    <Card
      title="History"
      note={`${isAdmin ? 'Statements' : 'Your statements'} that were slow, waited or failed, newest first`}
    >
      <Loaded from={list}>{({ queries }): ReactElement => <QueryTable queries={queries} empty={empty} />}</Loaded>
      {(before || next) && (
        <div className="card-foot row end">
          {before && (
            <Button compact href={linkWith({ before: null })}>
              Newest
            </Button>
          )}
          {next && (
            <Button compact href={linkWith({ before: next })}>
              Older
            </Button>
          )}
        </div>
      )}
    </Card>
  );
}
