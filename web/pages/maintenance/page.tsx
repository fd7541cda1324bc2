import { Wrench } from 'lucide-react';
import type { ReactElement } from 'react';
import type { MaintenanceRun } from '../../data/contract';
import { SLOW_MS, useApi } from '../../data/use-api';
import { duration, moment, sentence } from '../../lib/format';
import { useParam } from '../../lib/location';
import { AdminsOnly } from '../../ui/admins-only';
import { Badge } from '../../ui/badge';
import { Card } from '../../ui/card';
import { Empty, Loaded } from '../../ui/states';
import { Table } from '../../ui/table';
import type { Tone } from '../../ui/tone';

const TONES: Readonly<Record<MaintenanceRun['status'], Tone>> = {
  waiting: 'warn',
  running: 'accent',
  done: 'good',
  'gave way': 'neutral',
  failed: 'bad',
};

export function MaintenancePage(): ReactElement {
  return (
    <AdminsOnly shows="tables">
      <Runs />
    </AdminsOnly>
  );
}

function Runs(): ReactElement {
  const answer = useApi('GET /api/maintenance', { query: { warehouse: useParam('warehouse') } }, SLOW_MS);
  return (
    <Loaded from={answer}>
      {({ enabled, interval_ms, runs }): ReactElement => (
        <Card
          title="Auto-vacuum"
          note={enabled ? `Looks every ${duration(interval_ms)}` : 'Off: auto-vacuum.enabled switches it on'}
        >
          <Table
            rows={runs}
            keyOf={({ id }): string => String(id)}
            empty={
              <Empty icon={Wrench} title="No runs">
                <code>CALL sluice.run_maintenance()</code> looks for tables that need it now.
              </Empty>
            }
            columns={[
              { title: 'Table', kind: 'main', cell: (run) => <Subject run={run} /> },
              { title: 'Operation', cell: ({ operation }) => <code>{operation}</code> },
              { title: 'Status', cell: ({ status }) => <Badge tone={TONES[status]}>{status}</Badge> },
              { title: 'Found', cell: ({ found_at }) => moment(found_at) },
              { title: 'Took', kind: 'number', cell: ({ duration_ms }) => duration(duration_ms) },
            ]}
          />
        </Card>
      )}
    </Loaded>
  );
}

function Subject({ run }: { run: MaintenanceRun }): ReactElement {
  const { warehouse, database, schema, table, reason, message } = run;
  return (
    <>
      <strong>{[database, schema, table].filter(Boolean).join('.') || 'All tables'}</strong>{' '}
      <span className="muted small">on {warehouse}</span>
      <p className="muted">
        {sentence(reason)} {message && sentence(message)}
      </p>
    </>
  );
}
