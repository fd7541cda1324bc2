import { SearchX } from 'lucide-react';
import type { ReactElement } from 'react';
import type { Property } from '../../data/contract';
import { useApi } from '../../data/use-api';
import { count } from '../../lib/format';
import { setParams, useChoice, useParam } from '../../lib/location';
import { Badge } from '../../ui/badge';
import { Card } from '../../ui/card';
import { Segmented, TextField } from '../../ui/fields';
import { Empty, Loaded } from '../../ui/states';
import { Table } from '../../ui/table';

const VIEWS = { all: 'All', set: 'Set here' } as const;

const isSet = ({ source }: Property): boolean => source !== 'default';

export function PropertiesPage(): ReactElement {
  const search = useParam('search') ?? '';
  const view = useChoice('view', ['all', 'set']);
  const words = search.toLowerCase().split(/\s+/);
  const matches = (property: Property): boolean => {
    const text = `${property.name} ${property.value ?? ''} ${property.effect}`.toLowerCase();
    return (view === 'all' || isSet(property)) && words.every((word) => text.includes(word));
  };
  return (
    <>
      <search className="row baseline">
        <TextField
          label="Search"
          type="search"
          placeholder="Name, value or effect"
          value={search}
          onChange={(text): void => setParams({ search: text })}
        />
        <Segmented label="Show" options={VIEWS} value={view} onChange={(next): void => setParams({ view: next })} />
      </search>
      <Loaded from={useApi('GET /api/properties', {})}>
        {({ properties }): ReactElement => (
          <PropertyTable shown={properties.filter(matches)} total={properties.length} />
        )}
      </Loaded>
    </>
  );
}

function PropertyTable({ shown, total }: { shown: readonly Property[]; total: number }): ReactElement {
  return (
    <Card
      title={`${count(shown.length)} of ${count(total)} properties`}
      note="To change one, edit the configuration file and send the gateway SIGHUP."
    >
      <Table
        rows={shown.toSorted((a, b) => Number(isSet(b)) - Number(isSet(a)))}
        keyOf={({ name }): string => name}
        empty={<Empty icon={SearchX} title="No property matches" />}
        columns={[
          {
            title: 'Property and effect',
            kind: 'main',
            cell: ({ name, effect, applies_to }) => (
              <>
                <code>
                  <strong>{name}</strong>
                </code>{' '}
                <Badge>{applies_to}</Badge>
                <p className="muted">{effect}</p>
              </>
            ),
          },
          { title: 'Value', cell: (property) => <Value property={property} /> },
          {
            title: 'Source',
            cell: (property) =>
              isSet(property) ? (
                <span className="name toned" data-tone="accent">
                  {property.source}
                </span>
              ) : (
                <span className="muted">default</span>
              ),
          },
          { title: 'Type', cell: ({ type }) => <span className="name muted">{type}</span> },
        ]}
      />
    </Card>
  );
}

function Value({ property }: { property: Property }): ReactElement {
  const { value, default_value: usual } = property;
  return (
    <div className="name">
      {value ? <code className="value">{value}</code> : <span className="muted">not set</span>}
      {isSet(property) && usual && usual !== value && <p className="muted small">Default: {usual}</p>}
    </div>
  );
}
