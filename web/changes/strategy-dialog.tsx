import { type ReactElement, useState } from 'react';
import type { Counter, Strategy } from '../data/contract';
import { useOverview } from '../data/use-api';
import { Button } from '../ui/button';
import { SelectField, TextField } from '../ui/fields';
import { useOverlays } from '../ui/overlays';
import type { Change } from './change';
import { ChangeDialog } from './change-dialog';

interface Description {
  readonly does: string;
  readonly costs: string;
  /** Each option's name, with its label. */
  readonly options?: Readonly<Record<string, string>>;
}

const STRATEGIES: Readonly<Record<Strategy, Description>> = {
  merge: { does: 'Increments that arrive together go as one update.', costs: 'It is exact, and the default.' },
  window: {
    does: 'Answers at once, and writes a few times a second.',
    costs: 'Readers that bypass the gateway lag, and a power loss can take the last moment.',
    options: { window_ms: 'Write every (ms)', max_hits: 'Or after this many' },
  },
  shard: {
    does: 'Spreads increments over the rows of a side table, and helps transactions too.',
    costs: 'Readers that bypass the gateway must use a view that sums.',
    options: { shards: 'Shards' },
  },
  redis: {
    does: 'Counts in Redis, and writes back in the background.',
    costs: 'It needs counters.redis-url, and can lose what Redis can.',
  },
  off: { does: 'Passes every statement through.', costs: 'Each waits its turn for the lock.' },
};

const ON_DUCKDB: readonly Strategy[] = ['merge', 'off'];

interface Props {
  readonly table: Pick<Counter, 'warehouse' | 'database' | 'schema' | 'table' | 'strategy'>;
  readonly columns: readonly string[];
  /** The counters that have a strategy of their own already. */
  readonly counters: readonly Counter[];
}

export function SwitchStrategy(props: Props): ReactElement {
  const { open } = useOverlays();
  return (
    <Button compact onClick={(): void => open(<StrategyDialog {...props} />)}>
      Switch strategy…
    </Button>
  );
}

function StrategyDialog({ table: place, columns, counters }: Props): ReactElement {
  const { warehouse, database, schema, table } = place;
  const [column, setColumn] = useState(columns[0] ?? '');
  const [strategy, setStrategy] = useState(place.strategy);
  const [typed, setTyped] = useState<Readonly<Record<string, string>>>({});

  const engine = useOverview().data?.warehouses.find(({ name }) => name === warehouse)?.engine;
  const offered = engine === 'duckdb' ? ON_DUCKDB : (Object.keys(STRATEGIES) as Strategy[]);
  const present = counters.find(
    (each) =>
      each.warehouse === warehouse &&
      each.database === database &&
      each.schema === schema &&
      each.table === table &&
      each.column === column,
  );
  const fields = Object.entries(STRATEGIES[strategy].options ?? {}).map(([name, label]) => ({
    name,
    label,
    text: typed[name] ?? String(present?.options[name] ?? ''),
  }));
  const set = fields.filter(({ text }) => text !== '').map(({ name, text }) => [name, Number(text)] as const);
  const options = set.length > 0 ? Object.fromEntries(set) : undefined;
  const body = { warehouse, database, schema: schema || undefined, table, column, strategy, options };
  const change: Change = { route: 'PUT /api/counters/strategy', parts: { body } };

  return (
    <ChangeDialog title={`Strategy for ${table}.${column}`} verb="Apply" change={change}>
      {columns.length > 1 && <SelectField label="Counter" options={columns} value={column} onChange={setColumn} />}
      <fieldset className="stack tight">
        <legend className="visually-hidden">Strategy</legend>
        {offered.map((name) => (
          <label key={name} className="choice">
            <input type="radio" name="strategy" checked={name === strategy} onChange={(): void => setStrategy(name)} />
            <strong>{name}</strong>
            <span className="small">
              {STRATEGIES[name].does} <span className="muted">{STRATEGIES[name].costs}</span>
            </span>
          </label>
        ))}
        {engine === 'duckdb' && (
          <p className="hint">The window, shard and redis strategies are for PostgreSQL and MySQL.</p>
        )}
      </fieldset>
      {fields.length > 0 && (
        <div className="fields">
          {fields.map(({ name, label, text }) => (
            <TextField
              key={name}
              label={label}
              type="number"
              min={1}
              placeholder="Default"
              value={text}
              onChange={(next): void => setTyped({ ...typed, [name]: next })}
            />
          ))}
        </div>
      )}
    </ChangeDialog>
  );
}
