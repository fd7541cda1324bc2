import type { ReactElement } from 'react';
import { DisconnectButton } from '../../changes/disconnect';
import type { IdleTransaction } from '../../data/contract';
import { moment } from '../../lib/format';
import { Card } from '../../ui/card';
import { Sender } from '../../ui/sender';
import { SqlLine } from '../../ui/sql';
import { Table } from '../../ui/table';

export function IdleTransactions({ transactions }: { transactions: readonly IdleTransaction[] }): ReactElement {
  return (
    <Card title="Idle in a transaction" note="These clients run nothing, but keep their slots and locks.">
      <Table
        rows={transactions}
        keyOf={({ pid }): string => String(pid)}
        columns={[
          { title: 'Last statement', kind: 'main', cell: (each) => <SqlLine sql={each.last_query ?? ''} /> },
          { title: 'From', cell: (each) => <Sender user={each.user} application={each.application_name} /> },
          { title: 'Client', cell: (each) => `${each.client_address}, pid ${each.pid}` },
          { title: 'Sent at', kind: 'number', cell: (each) => each.last_query_at && moment(each.last_query_at) },
          {
            title: 'Actions',
            kind: 'actions',
            cell: (each) => <DisconnectButton pid={each.pid} user={each.user} lastQuery={each.last_query} />,
          },
        ]}
      />
    </Card>
  );
}
