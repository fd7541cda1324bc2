import { CircleCheck } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import type { Workload } from '../../data/contract';
import type { Overview } from '../../data/use-api';
import { count, plural, sum } from '../../lib/format';
import { useParam } from '../../lib/location';
import { tidy } from '../../lib/sql-tokens';
import { Button } from '../../ui/button';
import { TONE_ICONS } from '../../ui/notice';
import { SqlLine } from '../../ui/sql';
import { type Finding, findingsOf } from './findings';
import { Remedies } from './remedies';
import { useHistory } from './use-history';
import { useHotRows } from './use-hot-rows';

const SHOWN = 3;

export function Verdict({ overview }: { overview: Overview }): ReactElement {
  const history = useHistory('5m').data;
  const [showsAll, setShowsAll] = useState(false);
  const findings = findingsOf(overview, history, useHotRows(overview), useParam('warehouse'));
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
  const Icon = TONE_ICONS[finding.tone];
  return (
    <div className={isLead ? 'finding lead' : 'finding'} data-tone={finding.tone}>
      <Icon aria-hidden />
      <div>
        <h2>{finding.headline}</h2>
        <p>{finding.detail}</p>
      </div>
      <Remedies finding={finding} isLead={isLead} />
      {finding.culprit && <Culprit workload={finding.culprit} />}
    </div>
  );
}

function Culprit({ workload }: { workload: Workload }): ReactElement {
  const { user, application_name: application, running, waiting } = workload;
  return (
    <div className="culprit">
      <p className="small">
        {running + waiting > 0 ? `${count(running + waiting)} in flight from ` : 'From '}
        <strong>{application || user}</strong>
        {application && `, as user ${user}`}
      </p>
      <SqlLine sql={tidy(workload.query)} />
    </div>
  );
}
