import { quoteText } from './postgres/queries.js';
import type { LockChain, LockSession, ServerKind } from './report.js';
import { showSession } from './wording.js';

/** A session is idle for a moment between any two statements of a transaction, and that is no reason to end it. */
const LONG_IDLE_MS = 1000;

const HOT_ROW = [
  'If many clients increment this row, send each increment through Sluice as a transaction by itself, and they are merged; the window strategy answers sooner still.',
  'If the increments must stay inside transactions, use the shard strategy. If that is not enough, use the redis strategy.',
];
const TABLE_LOCK =
  'All who need the table wait behind a statement that locks it whole. Give such statements a short lock timeout, and retry them.';
const CYCLE =
  'These transactions wait for each other. The server ends one when its deadlock check or lock timeout comes. Take locks in one order everywhere.';

export function remedyFor(
  { root, isCycle, target }: Pick<LockChain, 'root' | 'isCycle' | 'target'>,
  server: ServerKind | null,
): string[] {
  if (isCycle) return [CYCLE];
  const forRoot = root && remedyForRoot(root, server === 'postgres');
  const forTarget = target.kind === 'row' ? HOT_ROW : target.kind === 'table' ? [TABLE_LOCK] : [];
  return forRoot ? [forRoot, ...forTarget] : forTarget;
}

function remedyForRoot(root: LockSession, isPostgres: boolean): string | undefined {
  const { state, serverPid, idleMs, preparedAs } = root;
  if (state === 'prepared') {
    return preparedAs === null
      ? 'The holder is a prepared XA transaction, or one that is being rolled back. Find it with XA RECOVER, and have its coordinator finish it.'
      : `Have the coordinator finish the prepared transaction, with COMMIT PREPARED or ROLLBACK PREPARED ${quoteText(preparedAs)}.`;
  }
  if (state !== 'idle' || serverPid === null || (idleMs ?? 0) < LONG_IDLE_MS) return undefined;
  const kill = isPostgres ? `SELECT pg_terminate_backend(${serverPid})` : `KILL ${serverPid}`;
  return `Have the client of ${showSession(root)} commit or let go, or roll its work back with ${kill} on the server.`;
}
