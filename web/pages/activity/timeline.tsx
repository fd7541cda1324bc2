import type { ReactElement } from 'react';
import type { Phase } from '../../data/contract';
import { duration, moment, sentence, sum } from '../../lib/format';
import type { Tone } from '../../ui/tone';

const PAST = { waited: 'Waited', ran: 'Ran', rerun: 'Rerun' };
const PRESENT = { waited: 'Waiting', ran: 'Running', rerun: 'Rerunning' };

function toneOf({ kind, outcome }: Phase): Tone {
  if (outcome === 'succeeded') return 'good';
  if (outcome === null || outcome === 'admitted') return kind === 'waited' ? 'warn' : 'accent';
  return 'bad';
}

/** A waterfall: each phase's bar starts where the one before it ended. */
export function Timeline({ phases }: { phases: readonly Phase[] }): ReactElement {
  const share = (some: readonly Phase[]): string =>
    `${(100 * sum(some, (each) => each.duration_ms)) / (sum(phases, (each) => each.duration_ms) || 1)}%`;
  return (
    <ol className="timeline" aria-label="Timeline">
      {phases.map((phase, index) => (
        <li key={`${phase.query_id} ${phase.kind}`} data-tone={toneOf(phase)}>
          <div className="row">
            <span>
              <strong>{(phase.outcome ? PAST : PRESENT)[phase.kind]}</strong> for {duration(phase.duration_ms)}
              {phase.computing_resource !== 'local' && ` on ${phase.computing_resource}`}
              {phase.outcome && (
                <>
                  , <span className="toned">{phase.outcome}</span>
                </>
              )}
            </span>
            <span className="muted small push">{moment(phase.started_at)}</span>
          </div>
          <div className="meter" data-tone={toneOf(phase)} aria-hidden>
            <div style={{ marginLeft: `min(${share(phases.slice(0, index))}, 100% - 4px)`, width: share([phase]) }} />
          </div>
          {phase.detail && <p className="muted small">{sentence(phase.detail)}</p>}
        </li>
      ))}
    </ol>
  );
}
