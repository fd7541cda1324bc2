import { type Chain, chainsOf } from './chains.js';
import { groupBy, largestFirst } from './group-by.js';
import { remedyFor } from './remedy.js';
import type { HeldRow, LockChain, LockReport, LockSession, LockTarget, LockWaiter } from './report.js';
import { type ServerLocks, UNKNOWN_SESSION } from './server-locks.js';
import { shownSql } from './shown-sql.js';
import { type StatedRow, statedRow } from './stated-row.js';

const CHAINS_IN_REMEDY = 5;

/** What the gateway adds to a server's own view. */
export interface GatewayView {
  readonly redact: boolean;
  readonly heldRows: readonly HeldRow[];
  /** The client that a server's session is serving. Its statement is ready to be shown. */
  clientOn(serverPid: number): Pick<LockSession, 'clientPid' | 'application' | 'query'> | undefined;
  /** For a row that nobody waits for on the server. */
  holderOf(row: HeldRow): LockSession | undefined;
}

/** A look that found nothing, or that could not be had. */
export type Look = Omit<ServerLocks, 'server'> & Pick<LockReport, 'server'>;

export function noLook(gaps: readonly string[]): Look {
  return { server: null, sessions: new Map(), waits: [], deadlocks: null, lockTimeouts: null, gaps };
}

interface Draft extends Pick<LockChain, 'root' | 'isCycle'> {
  readonly waiters: LockWaiter[];
  readonly heldRows: HeldRow[];
}

export function buildReport(look: Look, gateway: GatewayView): LockReport {
  const describe = describer(look, gateway);
  const drafts = chainsOf(look).map((chain) => draftOf(chain, look, describe));
  if (!gateway.redact) addStatedRows(drafts, look);
  placeHeldRows(drafts, gateway);
  const chains = drafts.map((draft) => finish(draft, look, gateway.redact)).sort((a, b) => b.waiting - a.waiting);
  const waitingInGateway = sumOf(gateway.heldRows);
  return {
    checkedAt: new Date().toISOString(),
    server: look.server,
    waiting: look.waits.length + waitingInGateway,
    waitingOnServer: look.waits.length,
    waitingInGateway,
    chains,
    deadlocks: look.deadlocks,
    lockTimeouts: look.lockTimeouts,
    remedy: inOrderOfLastMention(chains.slice(0, CHAINS_IN_REMEDY).flatMap(({ remedy }) => remedy)),
    gaps: look.gaps,
  };
}

type Describe = (id: string, isWaiting: boolean) => LockSession;

function describer({ server, sessions }: Look, gateway: GatewayView): Describe {
  // The waiters for one row mostly have one text.
  const texts = new Map<string, string>();
  const show = (sql: string): string => {
    if (!texts.has(sql)) texts.set(sql, shownSql(sql, server === 'postgres' ? server : 'mysql', gateway.redact));
    return texts.get(sql) as string;
  };
  return (id, isWaiting): LockSession => {
    const { serverPid, user, application, state, transactionMs, idleMs, query, preparedAs } =
      sessions.get(id) ?? UNKNOWN_SESSION;
    const client = serverPid === null ? undefined : gateway.clientOn(serverPid);
    return {
      serverPid,
      clientPid: client?.clientPid ?? null,
      user,
      application: client?.application ?? application,
      state: isWaiting ? 'waiting' : state,
      transactionMs,
      idleMs: isWaiting ? null : idleMs,
      query: client?.query ?? (query && show(query)),
      preparedAs,
    };
  };
}

function draftOf({ root, isCycle, links }: Chain, { sessions }: Look, describe: Describe): Draft {
  const waiters = links.map(
    ({ wait: { session, target, waitedMs }, blockedBy }): LockWaiter => ({
      session: describe(session, true),
      target,
      waitedMs,
      blockedBy: sessions.get(blockedBy ?? '')?.serverPid ?? null,
    }),
  );
  waiters.sort((a, b) => (b.waitedMs ?? 0) - (a.waitedMs ?? 0));
  return { root: root === undefined ? null : describe(root, isCycle), isCycle, waiters, heldRows: [] };
}

function addStatedRows(drafts: readonly Draft[], { server }: Look): void {
  const rows = new Map<string, StatedRow | undefined>();
  for (const { waiters } of drafts) {
    for (const [at, waiter] of waiters.entries()) {
      const {
        target,
        session: { query },
      } = waiter;
      if (target.kind !== 'row' || target.row !== null || query === null) continue;
      if (!rows.has(query)) rows.set(query, statedRow(query, server === 'postgres' ? server : 'mysql'));
      const row = rows.get(query);
      if (row && target.table?.endsWith(`.${row.table}`))
        waiters[at] = { ...waiter, target: { ...target, row: row.key } };
    }
  }
}

/** The server may name a row by another key than its statements do, so a row with no match joins its table's chain. */
function placeHeldRows(drafts: Draft[], gateway: GatewayView): void {
  const heldIds = new Set(gateway.heldRows.map(({ target }) => rowId(target)));
  const byRow = new Map<string, Draft>();
  const byTable = new Map<string, Draft>();
  for (const draft of drafts) {
    for (const { target } of draft.waiters) {
      if (heldIds.has(rowId(target))) byRow.set(rowId(target), draft);
      else byTable.set(tableId(target), draft);
    }
  }
  for (const row of gateway.heldRows) {
    const draft = byRow.get(rowId(row.target)) ?? byTable.get(tableId(row.target));
    if (draft) draft.heldRows.push(row);
    else drafts.push({ root: gateway.holderOf(row) ?? null, isCycle: false, waiters: [], heldRows: [row] });
  }
}

function finish(draft: Draft, { server }: Look, redact: boolean): LockChain {
  const hide = <Part extends { readonly target: LockTarget }>(part: Part): Part =>
    redact ? { ...part, target: { ...part.target, row: null } } : part;
  const { root, isCycle } = draft;
  const waiters = draft.waiters.map(hide);
  const heldRows = draft.heldRows.map(hide);
  const target = commonest(
    waiters.map((waiter) => waiter.target),
    heldRows,
  );
  const waits = [waiters[0]?.waitedMs ?? [], heldRows.map(({ longestWaitMs }) => longestWaitMs)].flat();
  return {
    waiting: waiters.length + sumOf(heldRows),
    longestWaitMs: waits.length > 0 ? Math.max(...waits) : null,
    root,
    isCycle,
    target,
    waiters,
    heldRows,
    remedy: remedyFor({ root, isCycle, target }, server),
  };
}

/** The table that most wait for, and there the row that most are known to wait for. */
function commonest(targets: readonly LockTarget[], heldRows: readonly HeldRow[]): LockTarget {
  const [inTable = []] = largestFirst(groupBy(targets, tableId));
  const [onRow = []] = largestFirst(
    groupBy(
      inTable.filter(({ row }) => row !== null),
      rowId,
    ),
  );
  const held = inTable[0]?.kind === 'table' ? undefined : heldRows[0]?.target;
  return (onRow[0] ?? held ?? inTable[0]) as LockTarget;
}

function tableId({ database, table }: LockTarget): string {
  return `${database}\0${table}`;
}

function rowId(target: LockTarget): string {
  return `${tableId(target)}\0${target.row}`;
}

function sumOf(rows: readonly HeldRow[]): number {
  return rows.reduce((sum, { waiting }) => sum + waiting, 0);
}

/** What holds for every chain then comes after what to do about each root. */
function inOrderOfLastMention(sentences: readonly string[]): string[] {
  return [...new Set(sentences.toReversed())].reverse();
}
