import { lazy, memo, type ReactElement, Suspense, useState } from 'react';
import type { Point, Range } from '../../data/contract';
import type { Overview } from '../../data/use-api';
import { compact, count, duration, sum } from '../../lib/format';
import { setParams, useChoice, useParam } from '../../lib/location';
import { Segmented } from '../../ui/fields';
import { QueueName } from '../../ui/queue-name';
import { Loaded } from '../../ui/states';
import type { Measure } from './chart';
import { type History, seriesKey, useHistory } from './use-history';

// The verdict should not wait for the chart library, and a chart is drawn only when its history changes.
const Chart = memo(lazy(async () => ({ default: (await import('./chart')).Chart })));

/** Drawing is most of what an open console costs its machine. The figures above the charts follow every poll. */
const REDRAW_MS = 6000;

const RANGES = { '5m': '5 min', '1h': '1 hour', '24h': '1 day', '7d': '1 week' } as const satisfies Record<
  Range,
  string
>;

function counted(key: keyof Point, title: string, none: string): Measure {
  return { title, none, stacks: true, format: compact, read: (point): number | null => point[key] };
}

const RUNNING = counted('running', 'Running', 'Nothing was seen running');
const WAITING = counted('waiting', 'Waiting', 'Nothing had to wait');
const LATENCY = { ...counted('p95_ms', 'Latency, p95', 'Nothing finished'), stacks: false, format: duration };
const EVENTS = [
  counted('finished', 'Finished', 'Nothing finished'),
  counted('refused', 'Refused', 'Nothing was refused'),
  counted('killed', 'Killed', 'No big query was killed'),
  counted('rerun', 'Rerun', 'No big query was rerun'),
];

export function Charts({ overview }: { overview: Overview }): ReactElement {
  const range = useChoice<Range>('range', ['5m', '1h', '24h', '7d']);
  const history = useHistory(range);
  const warehouse = useParam('warehouse');
  return (
    <section className="stack tight" aria-label="Charts">
      <div className="row">
        <ul className="row legend small" aria-label="Queues in the charts">
          {history.data?.series.map(({ warehouse, queue }) => (
            <li key={seriesKey({ warehouse, queue })}>
              <QueueName warehouse={warehouse} queue={queue} />
            </li>
          ))}
        </ul>
        <div className="push">
          <Segmented
            label="Time range"
            options={RANGES}
            value={range}
            onChange={(next): void => setParams({ range: next })}
          />
        </div>
      </div>
      <Loaded from={history}>
        {(data): ReactElement => (
          <Panels
            key={`${warehouse} ${history.isPlaceholderData}`}
            history={data}
            overview={overview}
            period={RANGES[range]}
          />
        )}
      </Loaded>
    </section>
  );
}

function useUnhurried(history: History): History {
  const [drawn, setDrawn] = useState(history);
  const isDue = (history.steps.at(-1) ?? 0) - (drawn.steps.at(-1) ?? 0) >= REDRAW_MS;
  if (isDue || (history !== drawn && (history.step_ms >= REDRAW_MS || history.step_ms !== drawn.step_ms)))
    setDrawn(history);
  return drawn;
}

interface PanelsProps {
  readonly history: History;
  readonly overview: Overview;
  readonly period: string;
}

function Panels({ history, overview, period }: PanelsProps): ReactElement {
  const drawn = useUnhurried(history);
  const loads = [...overview.queues, ...overview.workloads.filter(({ queue }) => queue === null)];
  const panel = (measure: Measure, figure: string, when: string): ReactElement => (
    <figure key={measure.title} className={EVENTS.includes(measure) ? 'card panel minor' : 'card panel'}>
      <figcaption>
        <h2>{measure.title}</h2>
        <span className="figure">{figure}</span>
        <span className="muted small">{when}</span>
      </figcaption>
      <Suspense fallback={<div className="plot" />}>
        <Chart history={drawn} measure={measure} />
      </Suspense>
    </figure>
  );
  const latest = history.total.findLast(({ at, p95_ms }) => p95_ms !== null && at >= (history.steps.at(-5) ?? 0));
  return (
    <div className="panels">
      {panel(RUNNING, count(sum(loads, (load) => load.running)), 'now')}
      {panel(WAITING, count(sum(loads, (load) => load.waiting)), 'now')}
      {panel(LATENCY, duration(latest?.p95_ms ?? null), 'latest')}
      {EVENTS.map((measure) =>
        panel(measure, compact(sum(history.total, (point) => measure.read(point) ?? 0)), `in ${period}`),
      )}
    </div>
  );
}
