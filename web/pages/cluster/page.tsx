import { Activity, Layers } from 'lucide-react';
import type { ReactElement } from 'react';
import { CancelClientButton } from '../../changes/cancel-client';
import type { ClusterGateway, ClusterQueue, ClusterStatement } from '../../data/contract';
import { SLOW_MS, useApi } from '../../data/use-api';
import { count, duration, moment, sentence } from '../../lib/format';
import { useParam } from '../../lib/location';
import { AdminsOnly } from '../../ui/admins-only';
import { Badge } from '../../ui/badge';
import { Card } from '../../ui/card';
import { Notice } from '../../ui/notice';
import { Empty, Loaded } from '../../ui/states';
import { Table } from '../../ui/table';
import { Servers } from './servers';

export function ClusterPage(): ReactElement {
  return (
    <AdminsOnly shows="statements">
      <Cluster />
    </AdminsOnly>
  );
}

function Cluster(): ReactElement {
  const answer = useApi('GET /api/cluster', { query: { warehouse: useParam('warehouse') } }, SLOW_MS);
  return (
    <Loaded from={answer}>
      {({ gap, gateways, servers, queues, statements }): ReactElement => (
        <>
          {gap && <Notice tone="warn">Some gateways are left out. {sentence(gap)}</Notice>}
          <Gateways gateways={gateways} />
          {servers.length > 0 && <Servers servers={servers} />}
          <Queues queues={queues} />
          <Statements statements={statements} />
        </>
      )}
    </Loaded>
  );
}

function Gateways({ gateways }: { gateways: readonly ClusterGateway[] }): ReactElement {
  const isAlone = gateways[0]?.state === 'alone';
  return (
    <Card title="Gateways" note={isAlone ? 'cluster.redis-url joins several' : 'The other pages show this gateway'}>
      <Table
        rows={gateways}
        keyOf={({ name, joined_at }): string => `${name} ${joined_at}`}
        columns={[
          {
            title: 'Gateway',
            kind: 'main',
            cell: ({ name, is_this, runs_maintenance }) => (
              <>
                <strong>{name}</strong>{' '}
                <span className="muted small">
                  {[is_this && 'this one', runs_maintenance && 'runs the maintenance'].filter(Boolean).join(', ')}
                </span>
              </>
            ),
          },
          {
            title: 'State',
            cell: ({ state }) => <Badge tone={state === 'joined' || isAlone ? 'good' : 'warn'}>{state}</Badge>,
          },
          { title: 'Version', cell: ({ version }) => version },
          { title: 'Joined', cell: ({ joined_at }) => joined_at && moment(joined_at) },
          { title: 'Clients', kind: 'number', cell: ({ clients }) => clients !== null && count(clients) },
          { title: 'Running', kind: 'number', cell: ({ running }) => count(running) },
          { title: 'Waiting', kind: 'number', cell: ({ waiting }) => count(waiting) },
        ]}
      />
    </Card>
  );
}

function Queues({ queues }: { queues: readonly ClusterQueue[] }): ReactElement {
  return (
    <Card title="Queues" note="Over all gateways">
      <Table
        rows={queues}
        keyOf={({ warehouse, queue }): string => `${warehouse} ${queue}`}
        empty={<Empty icon={Layers} title="No queues" />}
        columns={[
          {
            title: 'Queue',
            kind: 'main',
            cell: ({ warehouse, queue, gateways }) => (
              <>
                <strong>{queue}</strong> <span className="muted small">on {warehouse}</span>
                <p className="muted">
                  {gateways
                    .map(({ name, running, waiting }) => `${name}: ${running} running, ${waiting} waiting`)
                    .join(' · ')}
                </p>
              </>
            ),
          },
          { title: 'Limit', kind: 'number', cell: ({ max_concurrency: limit }) => (limit < 0 ? 'none' : count(limit)) },
          { title: 'Running', kind: 'number', cell: ({ running }) => count(running) },
          { title: 'Waiting', kind: 'number', cell: ({ waiting }) => count(waiting) },
        ]}
      />
    </Card>
  );
}

function Statements({ statements }: { statements: readonly ClusterStatement[] }): ReactElement {
  return (
    <Card title="Statements" note="The 50 oldest of each gateway">
      <Table
        rows={statements}
        keyOf={({ pid }): string => String(pid)}
        empty={<Empty icon={Activity} title="Nothing is running" />}
        columns={[
          { title: 'Statement', kind: 'main', cell: ({ query }) => <code>{query}</code> },
          { title: 'Gateway', cell: ({ gateway }) => gateway },
          { title: 'User', cell: ({ user }) => user },
          { title: 'Queue', cell: ({ queue }) => queue },
          {
            title: 'Stage',
            cell: ({ stage }) => <Badge tone={stage === 'running' ? 'accent' : 'warn'}>{stage}</Badge>,
          },
          { title: 'For', kind: 'number', cell: ({ duration_ms }) => duration(duration_ms) },
          { title: 'Actions', kind: 'actions', cell: (statement) => <CancelClientButton statement={statement} /> },
        ]}
      />
    </Card>
  );
}
