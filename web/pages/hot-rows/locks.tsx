import { LockOpen } from 'lucide-react';
import type { ReactElement } from 'react';
import type { LockReport } from '../../data/contract';
import { SLOW_MS, useApi } from '../../data/use-api';
import { plural, sentence, sum } from '../../lib/format';
import { useParam } from '../../lib/location';
import { Card } from '../../ui/card';
import { Empty, Loaded } from '../../ui/states';
import { Chain } from './chain';

export function Locks(): ReactElement {
  // Each poll may ask the servers, which are under strain just when this page is open.
  const answer = useApi('GET /api/lock-waits', { query: { warehouse: useParam('warehouse') } }, SLOW_MS);
  const waiting = sum(answer.data?.reports ?? [], (report) => report.waiting);
  return (
    <Card title="Lock waits" note={waiting > 0 && `${plural(waiting, 'transaction')} waiting`}>
      <Loaded from={answer}>{({ reports }): ReactElement => <Reports reports={reports} />}</Loaded>
    </Card>
  );
}

function Reports({ reports }: { reports: readonly LockReport[] }): ReactElement {
  const notes = reports.flatMap(notesOf);
  return (
    <>
      {reports.every(({ chains }) => chains.length === 0) && <Empty icon={LockOpen} title="No lock waits found" />}
      {reports.flatMap(({ warehouse, chains }) =>
        chains.map((chain) => (
          <Chain
            key={JSON.stringify([warehouse, chain.root?.server_pid, chain.target])}
            warehouse={warehouse}
            chain={chain}
          />
        )),
      )}
      {notes.length > 0 && (
        <ul className="card-foot muted small">
          {notes.map((note) => (
            <li key={note}>{note}</li>
          ))}
        </ul>
      )}
    </>
  );
}

function notesOf({ warehouse, deadlocks, lock_timeouts: timeouts, gaps }: LockReport): string[] {
  const counts = [
    deadlocks !== null && plural(deadlocks, 'deadlock'),
    timeouts !== null && plural(timeouts, 'lock timeout'),
  ].filter(Boolean);
  const history = counts.length > 0 ? [`${counts.join(' and ')} since the server's statistics were reset`] : [];
  return [...history, ...gaps].map((note) => `${warehouse}: ${sentence(note)}`);
}
