import { truncate } from '../../catalog/text.js';
import type { LockChain, LockReport } from './report.js';
import { count, showChain, showDuration, showSession, showTarget, showWaiting } from './wording.js';

const MAX_CHAINS = 10;
const MAX_WAITERS = 5;
const MAX_QUERY_LENGTH = 160;

/** The lines of `sluice diagnose`. Deadlocks come late, since a lock timeout leaves no record among them. */
export function renderReport(report: LockReport): string[] {
  const { chains, deadlocks, lockTimeouts, gaps, remedy } = report;
  const timeouts = lockTimeouts === null ? '' : ` Lock timeouts: ${lockTimeouts}.`;
  return [
    showWaiting(report),
    ...chains.slice(0, MAX_CHAINS).flatMap((chain) => ['', ...renderChain(chain)]),
    ...(chains.length > MAX_CHAINS ? ['', `And ${count(chains.length - MAX_CHAINS, 'shorter chain')}.`] : []),
    '',
    `Deadlocks since the server's statistics began: ${deadlocks ?? 'unknown'}.${timeouts}`,
    ...section('Not seen:', gaps),
    ...section('Remedy:', remedy),
  ];
}

function renderChain(chain: LockChain): string[] {
  const { root, target, waiters } = chain;
  const facts = [
    target.database && `database ${target.database}`,
    root?.user && `user ${root.user}`,
    root?.application && `application ${root.application}`,
    typeof root?.transactionMs === 'number' && `transaction open for ${showDuration(root.transactionMs)}`,
  ].filter(Boolean);
  return [
    showChain(chain),
    ...(facts.length > 0 ? [`  ${facts.join(', ')}`] : []),
    ...(root?.query ? [`  ${root.state === 'idle' ? 'last statement' : 'statement'}: ${brief(root.query)}`] : []),
    ...waiters.slice(0, MAX_WAITERS).map(({ session, waitedMs, target: own }) => {
      const time = waitedMs === null ? '' : ` ${showDuration(waitedMs)}`;
      const what = own.table === target.table ? '' : ` for ${showTarget(own)}`;
      return `    ${showSession(session)} has waited${time}${what}${session.query ? `: ${brief(session.query)}` : ''}`;
    }),
    ...(waiters.length > MAX_WAITERS ? [`    and ${waiters.length - MAX_WAITERS} more`] : []),
  ];
}

function section(title: string, sentences: readonly string[]): string[] {
  return sentences.length === 0 ? [] : ['', title, ...sentences.map((sentence) => `  ${sentence}`)];
}

function brief(query: string): string {
  return truncate(query.replace(/\s+/g, ' '), MAX_QUERY_LENGTH);
}
