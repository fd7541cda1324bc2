import type { LockChain, LockReport, LockSession, LockTarget } from './report.js';

// The phrases that the command, the alert and the remedies share.

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

export function showDuration(ms: number): string {
  if (ms < 60_000) return `${Number((ms / 1000).toFixed(1))} s`;
  return ms < 7_200_000 ? `${Math.floor(ms / 60_000)} min` : `${Math.floor(ms / 3_600_000)} h`;
}

export function showWaiting({ waiting, waitingInGateway }: LockReport): string {
  if (waiting === 0) return 'No transaction waits for a lock.';
  const held = waitingInGateway > 0 ? `, ${waitingInGateway} of them in the gateway` : '';
  return `${count(waiting, 'transaction')} ${waiting === 1 ? 'waits' : 'wait'} for a lock${held}.`;
}

export function showTarget({ kind, mode, table, row }: LockTarget): string {
  if (kind === 'row') return `${row ? `row ${row}` : 'a row'}${table ? ` of ${table}` : ''}`;
  return table ? `table ${table} (${mode})` : `a lock (${mode})`;
}

export function showSession({ serverPid, clientPid, state, preparedAs }: LockSession): string {
  if (state === 'prepared')
    return preparedAs === null ? 'a transaction with no session' : `prepared transaction ${preparedAs}`;
  if (serverPid === null) return clientPid === null ? 'an unknown session' : `client ${clientPid}`;
  return `session ${serverPid}${clientPid === null ? '' : ` (client ${clientPid})`}`;
}

function showState({ state, idleMs }: LockSession): string {
  if (state === 'unknown') return 'in an unknown state';
  return idleMs === null ? state : `${state} for ${showDuration(idleMs)}`;
}

export function showChain({ waiting, target, root, isCycle }: LockChain): string {
  const who = `${waiting} ${waiting === 1 ? 'waits' : 'wait'} for ${showTarget(target)}`;
  if (!root) return `${who}, whose holder is not known.`;
  if (isCycle) return `${who}, in or behind a cycle through ${showSession(root)}.`;
  return `${who}, behind ${showSession(root)}, which is ${showState(root)}.`;
}
