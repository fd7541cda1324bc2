import { type ReactElement, useContext } from 'react';
import {
  Area,
  AreaChart,
  CartesianGrid,
  type DotItemDotProps,
  Tooltip,
  type TooltipContentProps,
  XAxis,
  YAxis,
} from 'recharts';
import { count, day, duration, minute, moment } from '../../lib/format';
import { queueColour } from '../../lib/queues';
import { QualifyContext, queueLabel, Swatch } from '../../ui/queue-name';
import { chartRows, type Reader, timeTicks } from './chart-rows';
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

// Each prop that is a new object makes the library lay the chart out once more, so these are made once.
const MARGIN = { top: 8, right: 12 };
const AXIS = { axisLine: false, tickLine: false, tick: { fill: 'var(--muted)', fontSize: 11 } };
const CURSOR = { stroke: 'var(--line-strong)' };
// An outline on a stack would paint an idle queue's colour over the top of the others.
const STACKED = { stackId: 'all', type: 'stepBefore', strokeWidth: 0, fillOpacity: 0.85 } as const;
const LINE = { strokeWidth: 1.5, strokeLinejoin: 'round', fillOpacity: 0, dot: loneDot } as const;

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

  return (
    <AreaChart
      responsive
      className="plot"
      data={rows}
      margin={MARGIN}
      aria-label={`${measure.title}, by queue. The arrow keys read it out.`}
    >
      <CartesianGrid vertical={false} stroke="var(--line)" syncWithTicks />
      <XAxis
        {...AXIS}
        dataKey="at"
        type="number"
        height={22}
        domain={[start, end]}
        ticks={timeTicks(start, end, tickMs)}
        tickFormatter={tickMs < DAY_MS ? minute : day}
      />
      <YAxis
        {...AXIS}
        width={stacks ? 36 : 52}
        tickCount={3}
        allowDecimals={false}
        interval={0}
        tickFormatter={format}
      />
      <Tooltip isAnimationActive={false} cursor={CURSOR} content={stacks ? CountTip : DurationTip} />
      {series.map(({ warehouse, queue }, index) => (
        <Area
          key={seriesKey({ warehouse, queue })}
          {...(stacks ? STACKED : LINE)}
          name={queueLabel(warehouse, queue, qualify)}
          dataKey={`values.${index}`}
          fill={queueColour(warehouse, queue)}
          stroke={queueColour(warehouse, queue)}
          activeDot={false}
          isAnimationActive={false}
        />
      ))}
    </AreaChart>
  );
}

/** A value between two gaps has no line, and would not be seen. */
function loneDot({ index, points, cx, cy, stroke }: DotItemDotProps): ReactElement | null {
  const has = (at: number): boolean => typeof points[at]?.y === 'number';
  const isLone = has(index) && !has(index - 1) && !has(index + 1);
  return isLone ? <circle key={index} cx={cx} cy={cy} r={1.75} fill={stroke} /> : null;
}

const CountTip = (props: TooltipContentProps): ReactElement | null => <Tip {...props} format={count} />;
const DurationTip = (props: TooltipContentProps): ReactElement | null => <Tip {...props} format={duration} />;

function Tip({ label, payload, format }: TooltipContentProps & Pick<Measure, 'format'>): ReactElement | null {
  if (typeof label !== 'number') return null;
  const lines = payload
    .map(({ name, color, value }) => ({ name, color, value: Number(value) }))
    .filter(({ value }) => value > 0);
  return (
    <div className="tip" role="status">
      <span className="muted">{moment(label)}</span>
      {lines.length === 0 && <span>None</span>}
      {lines
        .toSorted((a, b) => b.value - a.value)
        .slice(0, 8)
        .map(({ name, color, value }) => (
          <span key={name} className="queue-name">
            <Swatch colour={color ?? ''} />
            {name}
            <strong className="push">{format(value)}</strong>
          </span>
        ))}
    </div>
  );
}
