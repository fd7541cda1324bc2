import { type ReactElement, useContext } from 'react';
import { Area, AreaChart, CartesianGrid, Tooltip, XAxis, YAxis } from 'recharts';
import type { Series } from '../../data/contract';
import { day, minute, moment } from '../../lib/format';
import { queueColour } from '../../lib/queues';
import { QualifyContext, queueLabel, Swatch } from '../../ui/queue-name';
import { chartRows, type Reader, type Row, timeTicks } from './chart-rows';
import { type History, seriesKey } from './use-history';

const MINUTE_MS = 60_000;
const DAY_MS = 1440 * MINUTE_MS;
const TICKS_MS = [1, 5, 15, 60, 360, 1440].map((minutes) => minutes * MINUTE_MS);

export interface Measure {
  readonly title: string;
  readonly read: Reader;
  readonly format: (value: number) => string;
  /** Counts are stacked. Latencies cannot be added up. */
  readonly stacks: boolean;
  /** Said in place of a chart with nothing in it. */
  readonly none: string;
}

interface Props {
  readonly history: History;
  readonly measure: Measure;
}

export function Chart({ history, measure }: Props): ReactElement {
  const qualify = useContext(QualifyContext);
  const { read, format, stacks } = measure;
  const series = history.series.filter(({ points }) => points.some(read));
  const end = history.steps.at(-1);
  if (end === undefined || series.length === 0) return <div className="plot blank">{measure.none}</div>;

  const rows = chartRows(history, series, read, stacks ? 0 : null);
  // A young gateway's short history fills the chart, instead of hugging its edge.
  const start = Math.min(rows[0]?.at ?? end, end - history.range_ms / 5);
  const tickMs = TICKS_MS.find((ms) => (end - start) / ms <= 7) ?? DAY_MS;
  const label = ({ warehouse, queue }: Series): string => queueLabel(warehouse, queue, qualify);
  const tip = (at: unknown): ReactElement | null => {
    const row = rows.find((each) => each.at === at);
    return row ? <Tip row={row} series={series} label={label} format={format} /> : null;
  };
  const axis = { axisLine: false, tickLine: false, tick: { fill: 'var(--muted)', fontSize: 11 } };

  return (
    <AreaChart
      responsive
      className="plot"
      data={rows}
      margin={{ top: 8, right: 12 }}
      aria-label={`${measure.title}, by queue. The arrow keys read it out.`}
    >
      <CartesianGrid vertical={false} stroke="var(--line)" />
      <XAxis
        {...axis}
        dataKey="at"
        type="number"
        height={22}
        domain={[start, end]}
        ticks={timeTicks(start, end, tickMs)}
        tickFormatter={tickMs < DAY_MS ? minute : day}
      />
      <YAxis
        {...axis}
        width={stacks ? 36 : 52}
        tickCount={3}
        allowDecimals={false}
        interval={0}
        tickFormatter={format}
      />
      <Tooltip
        isAnimationActive={false}
        cursor={{ stroke: 'var(--line-strong)' }}
        content={({ label: at }): ReactElement | null => tip(at)}
      />
      {series.map((each, index) => {
        const colour = queueColour(each.warehouse, each.queue);
        // An outline on a stack would paint an idle queue's colour over the top of the others.
        const look = stacks
          ? { stackId: 'all', type: 'stepBefore' as const, stroke: 'none', fillOpacity: 0.85 }
          : {
              stroke: colour,
              strokeWidth: 1.5,
              fillOpacity: 0,
              dot: (dot: DotPlace): ReactElement | null => loneDot(rows, index, dot, colour),
            };
        return (
          <Area
            key={seriesKey(each)}
            {...look}
            dataKey={(row: Row): number | null => row.values[index] ?? null}
            fill={colour}
            activeDot={false}
            isAnimationActive={false}
          />
        );
      })}
    </AreaChart>
  );
}

interface DotPlace {
  readonly index: number;
  readonly cx?: number;
  readonly cy?: number;
}

/** A value between two gaps has no line, and would not be seen. */
function loneDot(
  rows: readonly Row[],
  series: number,
  { index, cx, cy }: DotPlace,
  colour: string,
): ReactElement | null {
  const has = (at: number): boolean => typeof rows[at]?.values[series] === 'number';
  return has(index) && !has(index - 1) && !has(index + 1) ? (
    <circle key={index} cx={cx} cy={cy} r={1.75} fill={colour} />
  ) : null;
}

interface TipProps {
  readonly row: Row;
  readonly series: readonly Series[];
  readonly label: (series: Series) => string;
  readonly format: (value: number) => string;
}

function Tip({ row, series, label, format }: TipProps): ReactElement {
  const lines = series.map((each, index) => ({ each, value: row.values[index] ?? 0 })).filter(({ value }) => value > 0);
  return (
    <div className="tip" role="status">
      <span className="muted">{moment(row.at)}</span>
      {lines.length === 0 && <span>None</span>}
      {lines
        .toSorted((a, b) => b.value - a.value)
        .slice(0, 8)
        .map(({ each, value }) => (
          <span key={seriesKey(each)} className="queue-name">
            <Swatch colour={queueColour(each.warehouse, each.queue)} />
            {label(each)}
            <strong className="push">{format(value)}</strong>
          </span>
        ))}
    </div>
  );
}
