import type { ReactElement } from 'react';
import type { WarehouseServer } from '../../data/contract';
import { count, duration, sentence } from '../../lib/format';
import { Badge } from '../../ui/badge';
import { Card } from '../../ui/card';
import { Table } from '../../ui/table';
import type { Tone } from '../../ui/tone';

function toneOf({ role, detail }: WarehouseServer): Tone {
  if (role === 'primary') return 'accent';
  if (role === 'down' || role === 'rival') return 'bad';
  return detail === null ? 'good' : 'warn';
}

export function Servers({ servers }: { servers: readonly WarehouseServer[] }): ReactElement {
  return (
    <Card title="Servers" note="As this gateway sees them">
      <Table
        rows={servers}
        keyOf={({ warehouse, address }): string => `${warehouse} ${address}`}
        columns={[
          {
            title: 'Server',
            kind: 'main',
            cell: ({ warehouse, address, detail }) => (
              <>
                <strong>{address}</strong> <span className="muted small">of {warehouse}</span>
                {detail && <p className="muted">{sentence(detail)}</p>}
              </>
            ),
          },
          { title: 'Role', cell: (server) => <Badge tone={toneOf(server)}>{server.role}</Badge> },
          { title: 'Lag at most', kind: 'number', cell: ({ lag_ms }) => lag_ms !== null && duration(lag_ms) },
          { title: 'Reading', kind: 'number', cell: ({ running_reads }) => count(running_reads) },
          { title: 'Reads', kind: 'number', cell: ({ total_reads }) => count(total_reads) },
        ]}
      />
    </Card>
  );
}
