import { Flame } from 'lucide-react';
import type { ReactElement } from 'react';
import { SwitchStrategy } from '../../changes/strategy-dialog';
import type { Counter, HotRow } from '../../data/contract';
import { FAST_MS, useApi } from '../../data/use-api';
import { duration, moment, sentence } from '../../lib/format';
import { useParam } from '../../lib/location';
import { Badge } from '../../ui/badge';
import { Card } from '../../ui/card';
import { Count, Meter } from '../../ui/figures';
import { Empty, Loaded } from '../../ui/states';
import { Table } from '../../ui/table';

const SHOWN = 20;

const placeOf = ({ warehouse, database, schema }: HotRow | Counter): string =>
  [warehouse, database, schema].filter(Boolean).join(' / ');

export function Rows(): ReactElement {
  const answer = useApi('GET /api/hot-rows', { query: { warehouse: useParam('warehouse'), limit: SHOWN } }, FAST_MS);
  const counters = answer.data?.counters ?? [];
  return (
    <>
      <Card title="Busiest rows" note="The merge ratio is how many statements each update on the server stands for.">
        <Loaded from={answer}>{({ rows }): ReactElement => <RowTable rows={rows} counters={counters} />}</Loaded>
      </Card>
      {counters.length > 0 && <CounterTable counters={counters} />}
    </>
  );
}

function RowTable({ rows, counters }: { rows: readonly HotRow[]; counters: readonly Counter[] }): ReactElement {
  return (
    <Table
      rows={rows}
      keyOf={(row): string => JSON.stringify([placeOf(row), row.table, row.key])}
      empty={
        <Empty icon={Flame} title="No row is hot">
          A row shows here when many clients update it at once, as they do a counter or a stock level.
        </Empty>
      }
      columns={[
        {
          title: 'Row',
          kind: 'main',
          cell: (row) => (
            <>
              <strong>{row.table}</strong> <code className="value">{row.key}</code>
              <div className="muted small">{placeOf(row)}</div>
              {row.reason && (
                <div className="small toned" data-tone="warn">
                  Not merged: {sentence(row.reason)}
                </div>
              )}
            </>
          ),
        },
        {
          title: 'Merge ratio',
          cell: ({ merge_ratio: ratio }) => (
            <div className="usage">
              <strong>{ratio === null ? '–' : `${ratio.toFixed(1)} to 1`}</strong>
              <Meter share={ratio ? Math.max(0, 1 - 1 / ratio) : 0} tone="good" />
            </div>
          ),
        },
        { title: 'Statements', kind: 'number', cell: (row) => <Count value={row.statements} /> },
        { title: 'Updates', kind: 'number', cell: (row) => <Count value={row.updates} /> },
        { title: 'Waiting', kind: 'number', cell: (row) => <Count value={row.waiting} tone="warn" /> },
        {
          title: 'Mean wait',
          kind: 'number',
          cell: (row) => duration(row.waits > 0 ? row.waited_ms / row.waits : null),
        },
        { title: 'Last seen', kind: 'number', cell: (row) => moment(row.last_seen_at) },
        { title: 'Strategy', cell: (row) => <Badge tone="accent">{row.strategy}</Badge> },
        {
          title: 'Actions',
          kind: 'actions',
          cell: (row) =>
            row.counters.length > 0 && <SwitchStrategy table={row} columns={row.counters} counters={counters} />,
        },
      ]}
    />
  );
}

function CounterTable({ counters }: { counters: readonly Counter[] }): ReactElement {
  return (
    <Card title="Counters with a strategy of their own">
      <Table
        rows={counters}
        keyOf={(counter): string => JSON.stringify([placeOf(counter), counter.table, counter.column])}
        columns={[
          {
            title: 'Counter',
            kind: 'main',
            cell: (counter) => (
              <>
                <strong>
                  {counter.table}.{counter.column}
                </strong>
                <div className="muted small">{placeOf(counter)}</div>
                {counter.error && (
                  <div className="small toned" data-tone="bad">
                    {sentence(counter.error)}
                  </div>
                )}
              </>
            ),
          },
          { title: 'Strategy', cell: ({ strategy }) => <Badge tone="accent">{strategy}</Badge> },
          {
            title: 'Options',
            cell: ({ options }) =>
              Object.entries(options)
                .map((option) => option.join(' = '))
                .join(', ') || '–',
          },
          {
            title: 'Rows to write back',
            kind: 'number',
            cell: ({ pending }) => <Count value={pending} />,
          },
          { title: 'Failures', kind: 'number', cell: ({ failures }) => <Count value={failures} tone="bad" /> },
          {
            title: 'Actions',
            kind: 'actions',
            cell: (counter) => <SwitchStrategy table={counter} columns={[counter.column]} counters={counters} />,
          },
        ]}
      />
    </Card>
  );
}
