import type { ReactElement, ReactNode } from 'react';
import { DisconnectButton } from '../../changes/disconnect';
import type { LockChain, LockSession, LockWaiter } from '../../data/contract';
import { count, duration, plural, sentence } from '../../lib/format';
import { describeTarget } from '../../lib/locks';
import { Badge } from '../../ui/badge';
import { Notice } from '../../ui/notice';
import { SqlLine } from '../../ui/sql';

const WAITERS_SHOWN = 8;
/** Waiters for one row form a line, which would walk off the side of the page. */
const DEEPEST = 4;

/** One blocker, and the tree of those who wait behind it. */
export function Chain({ warehouse, chain }: { warehouse: string; chain: LockChain }): ReactElement {
  const { root, waiting, longest_wait_ms: longest } = chain;
  const shown = chain.waiters.slice(0, WAITERS_SHOWN);
  const unlisted = chain.held_rows.reduce((rest, held) => rest - held.waiting, waiting - shown.length);
  return (
    <div className="entry stack tight">
      <div className="row">
        <h3>
          {count(waiting)} waiting for {describeTarget(chain.target)}
        </h3>
        <span className="muted small">
          on {warehouse}
          {longest !== null && `, for up to ${duration(longest)}`}
        </span>
        {chain.is_cycle && <Badge tone="bad">deadlock</Badge>}
      </div>

      <div>
        {root ? <Root root={root} /> : <p className="lock-node muted">The server does not say who holds the lock.</p>}
        <Branches waiters={shown} parent={undefined} depth={1}>
          {unlisted > 0 && (
            <li>
              <p className="lock-node muted">{count(unlisted)} more on the server</p>
            </li>
          )}
          {chain.held_rows.map(({ target, waiting: held, longest_wait_ms }) => (
            <li key={describeTarget(target)}>
              <p className="lock-node muted">
                {plural(held, 'statement')} held in the gateway for {describeTarget(target)}, for up to{' '}
                {duration(longest_wait_ms)}
              </p>
            </li>
          ))}
        </Branches>
      </div>
      {chain.remedy.length > 0 && (
        <Notice tone="neutral">
          <ol className="steps small">
            {chain.remedy.map((step) => (
              <li key={step}>{sentence(step)}</li>
            ))}
          </ol>
        </Notice>
      )}
    </div>
  );
}

function Root({ root }: { root: LockSession }): ReactElement {
  const { state, idle_ms: idle, transaction_ms: age, pid } = root;
  return (
    <Node
      session={root}
      action={pid !== null && <DisconnectButton pid={pid} user={root.user} lastQuery={root.query} />}
    >
      <Badge tone="bad">holds the lock</Badge>
      <Badge>{state === 'idle' && idle !== null ? `idle for ${duration(idle)}` : state}</Badge>
      {age !== null && <span className="muted small">transaction open for {duration(age)}</span>}
    </Node>
  );
}

function Node({
  session,
  action,
  children,
}: {
  session: LockSession;
  action?: ReactNode;
  children: ReactNode;
}): ReactElement {
  const { user, application_name: application, server_pid: pid, query } = session;
  return (
    <div className="lock-node">
      <div className="row">
        <strong>{user ?? 'Unknown user'}</strong>
        <span className="muted small">
          {[application, pid !== null && `server process ${pid}`].filter(Boolean).join(', ')}
        </span>
        {children}
        {action && <div className="push">{action}</div>}
      </div>
      {query && <SqlLine sql={query} />}
    </div>
  );
}

interface BranchesProps {
  readonly waiters: readonly LockWaiter[];
  /** Undefined for the root, which also takes those whose blocker is not listed. */
  readonly parent: LockWaiter | undefined;
  readonly depth: number;
  readonly children?: ReactNode;
}

function Branches({ waiters, parent, depth, children }: BranchesProps): ReactElement {
  const blockerOf = (waiter: LockWaiter): LockWaiter | undefined =>
    waiters.find(({ server_pid }) => server_pid !== null && server_pid === waiter.blocked_by);
  return (
    <ul className={depth > DEEPEST ? 'lock-tree flat' : 'lock-tree'}>
      {waiters
        .filter((waiter) => blockerOf(waiter) === parent)
        .map((waiter) => (
          <li key={waiter.server_pid}>
            <Node session={waiter}>
              <Badge tone="warn">
                {waiter.waited_ms === null ? 'waiting' : `waiting for ${duration(waiter.waited_ms)}`}
              </Badge>
            </Node>
            <Branches waiters={waiters} parent={waiter} depth={depth + 1} />
          </li>
        ))}
      {children}
    </ul>
  );
}
