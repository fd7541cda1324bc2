import type { ReactElement, ReactNode } from 'react';
import { count } from '../lib/format';
import { NO_LIMIT } from '../lib/queues';
import type { Tone } from './tone';

/** A zero fades, so that the counts that matter stand out. */
export function Count({ value, tone }: { value: number; tone?: Tone }): ReactElement {
  return (
    <span className={value === 0 ? 'muted' : tone && 'toned'} data-tone={tone}>
      {count(value)}
    </span>
  );
}

/** Only a picture of a figure that stands beside it. */
export function Meter({ share, tone }: { share: number; tone: Tone }): ReactElement {
  return (
    <div className="meter" data-tone={tone} aria-hidden>
      <div style={{ width: `${Math.min(100, share * 100)}%` }} />
    </div>
  );
}

export function Usage({ used, limit, tone }: { used: number; limit: number; tone: Tone }): ReactElement {
  return (
    <div className="usage">
      <span className="nowrap">
        <Count value={used} tone={tone} />
        <span className="muted">{limit === NO_LIMIT ? ', no limit' : ` of ${count(limit)}`}</span>
      </span>
      <Meter share={limit > 0 ? used / limit : 0} tone={tone} />
    </div>
  );
}

/** Those without a value are left out. */
export function Facts({ facts }: { facts: Readonly<Record<string, ReactNode>> }): ReactElement {
  return (
    <dl className="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
