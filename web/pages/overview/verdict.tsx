import { CircleCheck } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import type { LockSession } from '../../data/contract';
import type { Overview } from '../../data/use-api';
import { count, plural, sum } from '../../lib/format';
import { useParam } from '../../lib/location';
import { tidy } from '../../lib/sql-tokens';
import { Button } from '../../ui/button';
import { TONE_ICONS } from '../../ui/notice';
import { SqlLine } from '../../ui/sql';
import { findingsOf } from './findings';
import type { Finding } from './findings/finding';
import { Remedies } from './remedies';
import { useEvidence } from './use-evidence';

const SHOWN = 3;

export function Verdict({ overview }: { overview: Overview }): ReactElement {
  const [showsAll, setShowsAll] = useState(false);
  const findings = findingsOf(useEvidence(overview), useParam('warehouse'));
  const [lead] = findings;
  return (
    <section className="card verdict" aria-label="What is happening now">
      {/* Only the change of state is announced, since the figures change with every poll. */}
      <span className="visually-hidden" role="status">
        {lead && lead.tone !== 'accent' ? 'Something needs attention.' : 'Nothing needs attention.'}
      </span>
      {!lead && <AllClear overview={overview} />}
      {findings.slice(0, showsAll ? undefined : SHOWN).map((finding) => (
        <FindingLine key={finding.key} finding={finding} isLead={finding === lead} />
      ))}
      {findings.length > SHOWN && (
        <Button look="quiet" onClick={(): void => setShowsAll(!showsAll)}>
          {showsAll ? 'Show fewer' : `Show ${count(findings.length - SHOWN)} more`}
        </Button>
      )}
    </section>
  );
}

function AllClear({ overview }: { overview: Overview }): ReactElement {
  const only = useParam('warehouse');
  const warehouses = overview.warehouses.filter(({ name }) => only === undefined || name === only);
  const clients = sum(warehouses, (warehouse) => warehouse.clients);
  return (
    <div className="finding lead" data-tone="good">
      <CircleCheck aria-hidden />
      <div>
        <h2>Nothing needs your attention</h2>
        <p>
          {clients === 0
            ? 'No client is connected. Point one at the gateway, and its statements will show here.'
            : `${plural(clients, 'client')} connected. No queue is backed up or refusing statements.`}
        </p>
      </div>
    </div>
  );
}

function FindingLine({ finding, isLead }: { finding: Finding; isLead: boolean }): ReactElement {
  const { tone, culprit, blocker } = finding;
  const Icon = TONE_ICONS[tone];
  const inFlight = culprit ? culprit.running + culprit.waiting : 0;
  return (
    <div className={isLead ? 'finding lead' : 'finding'} data-tone={tone}>
      <Icon aria-hidden />
      <div>
        <h2>{finding.headline}</h2>
        <p>{finding.detail}</p>
      </div>
      <Remedies finding={finding} isLead={isLead} />
      {culprit && (
        <Source
          intro={inFlight > 0 ? `${count(inFlight)} in flight from` : 'From'}
          who={culprit}
          sql={tidy(culprit.query)}
        />
      )}
      {blocker && <Source intro="Held by" who={blocker} sql={blocker.query} />}
    </div>
  );
}

interface SourceProps {
  readonly intro: string;
  readonly who: Pick<LockSession, 'user' | 'application_name'>;
  readonly sql: string | null;
}

function Source({ intro, who: { user, application_name: application }, sql }: SourceProps): ReactElement {
  return (
    <div className="culprit">
      <p className="small">
        {intro} <strong>{application || user || 'an unknown client'}</strong>
        {application && user && `, as user ${user}`}
      </p>
      {sql && <SqlLine sql={sql} />}
    </div>
  );
}
