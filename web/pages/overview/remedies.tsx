import { Fragment, type ReactElement } from 'react';
import { CancelWorkload } from '../../changes/cancel-workload';
import { ResumeWarehouse } from '../../changes/confirmations';
import { DigestDialog } from '../../changes/digest-dialog';
import { DisconnectButton } from '../../changes/disconnect';
import { QueueDialog } from '../../changes/queue-dialog';
import { useSession } from '../../data/session';
import { linkTo } from '../../lib/location';
import { tidy } from '../../lib/sql-tokens';
import { Button } from '../../ui/button';
import { useOverlays } from '../../ui/overlays';
import type { Finding, Remedy } from './findings/finding';

/** The buttons of a finding, without those that this account could not use. */
export function Remedies({ finding, isLead }: { finding: Finding; isLead: boolean }): ReactElement {
  const { is_admin: isAdmin } = useSession();
  const { open } = useOverlays();
  const { warehouse, queue, culprit, blocker } = finding;
  const compact = !isLead;
  const filter = queue ? { warehouse, queue } : { warehouse, digest: culprit?.digest };
  const opens = (text: string, dialog: ReactElement, isBest = false): ReactElement | false =>
    isAdmin && (
      <Button compact={compact} look={isBest && isLead ? 'primary' : undefined} onClick={(): void => open(dialog)}>
        {text}
      </Button>
    );
  const leadsTo = (text: string, href: string): ReactElement => (
    <Button compact={compact} href={href}>
      {text}
    </Button>
  );
  const buttons: Record<Remedy, ReactElement | false | undefined> = {
    // A statement outside the queues would skip its new queue as well.
    limit:
      culprit &&
      culprit.queue !== null &&
      opens('Limit this statement', <DigestDialog statement={{ ...culprit, query: tidy(culprit.query) }} />, true),
    cancel: culprit && <CancelWorkload workload={culprit} compact={compact} />,
    disconnect: blocker && blocker.pid !== null && (
      <DisconnectButton isMain={isLead} pid={blocker.pid} user={blocker.user} lastQuery={blocker.query} />
    ),
    'edit-queue': warehouse !== null && opens('Edit queue', <QueueDialog warehouse={warehouse} queue={queue} />),
    resume: warehouse !== null && opens('Resume', <ResumeWarehouse warehouse={warehouse} />, true),
    failures: leadsTo('See failures', linkTo('/activity', { ...filter, status: 'failed' })),
    activity: leadsTo('See statements', linkTo('/activity', filter)),
    locks: isAdmin && leadsTo('See hot rows and locks', linkTo('/hot-rows', { warehouse })),
  };
  return (
    <div className="row remedies">
      {finding.remedies.map((remedy) => (
        <Fragment key={remedy}>{buttons[remedy]}</Fragment>
      ))}
    </div>
  );
}
