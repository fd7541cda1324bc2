import { SqlError } from '../../../errors.js';
import { ClaimSet } from './claim-set.js';
import { type Bindings, type Claim, claimsOf } from './claims.js';
import type { Tables } from './tables.js';
import type { Write } from './writes.js';

/** A block's client may itself be waiting for the statement that waits for it, so that wait must end. */
const BLOCK_PATIENCE_MS = 1000;

/** One transaction of DuckDB's. */
export class Entry {
  held: ClaimSet | undefined;
  /** What it is waiting to hold. Later arrivals wait behind that, so that neither way starves the other. */
  wanted: ClaimSet | undefined;
  /** Of a block: what others have committed since it began, and its snapshot may lack. */
  missed: ClaimSet | undefined;
  readonly defined: string[] = [];
  readonly watchers: Set<() => void> = new Set();

  /** `isBlock`: it ends when its client says so, not with its one statement. */
  constructor(readonly isBlock: boolean) {}
}

export interface Request {
  readonly writes: readonly Write[];
  readonly bindings: Bindings;
  /** The transaction has run nothing yet. So it holds nothing, and can wait without a deadlock and then start anew. */
  readonly isFirst: boolean;
  readonly signal: AbortSignal;
  /** Zero: none. */
  readonly lockTimeoutMs: number;
}

/**
 * Keeps apart the transactions whose conflict DuckDB would miss: one updates a row in place, and the other deletes it,
 * or updates it by deleting and inserting. Both would commit, and the update in place would be lost.
 */
export class Ledger {
  private readonly blocks = new Set<Entry>();
  private readonly holders = new Set<Entry>();
  /** In the order of arrival. */
  private readonly waiters = new Set<Entry>();

  constructor(private readonly tables: Tables) {}

  /** Must come before the transaction takes its snapshot. */
  open(isBlock: boolean): Entry {
    const entry = new Entry(isBlock);
    if (isBlock) this.blocks.add(entry);
    return entry;
  }

  /** Resolves once the writes may run. True: the transaction must first take a new snapshot. */
  async admit(entry: Entry, request: Request): Promise<boolean> {
    const deadline = performance.now() + (request.lockTimeoutMs || Infinity);
    let hasWaited = false;
    try {
      for (;;) {
        const { version } = this.tables;
        const claims = await claimsOf(request.writes, request.bindings, this.tables);
        if (version !== this.tables.version) continue;
        const obstacle = this.obstacle(entry, claims, request.isFirst);
        const missed = entry.missed?.clash(claims);
        const clash = obstacle?.claim ?? missed;
        if (clash !== undefined && !request.isFirst) throw conflict(clash);
        if (obstacle === undefined) {
          this.hold(entry, claims, request.writes);
          const isStale = hasWaited || missed !== undefined;
          if (isStale) entry.missed = undefined;
          return isStale;
        }
        entry.wanted = new ClaimSet();
        for (const claim of claims) entry.wanted.add(claim);
        this.waiters.add(entry);
        hasWaited = true;
        await this.waitFor(obstacle, request.signal, deadline);
      }
    } finally {
      if (this.waiters.delete(entry)) wake(entry);
    }
  }

  /** Must come after the transaction has ended in DuckDB. */
  close(entry: Entry, mayHaveCommitted: boolean): void {
    this.blocks.delete(entry);
    for (const name of entry.defined) this.tables.forget(name);
    if (this.holders.delete(entry) && mayHaveCommitted) {
      for (const block of this.blocks) {
        block.missed ??= new ClaimSet();
        block.missed.addAll(entry.held as ClaimSet);
      }
    }
    wake(entry);
  }

  private hold(entry: Entry, claims: readonly Claim[], writes: readonly Write[]): void {
    for (const claim of claims) {
      entry.held ??= new ClaimSet();
      entry.held.add(claim);
      this.holders.add(entry);
    }
    if (writes.some(({ action }) => action.startsWith('define'))) {
      for (const { table } of [...writes, ...claims]) entry.defined.push(table);
    }
  }

  /** A block comes first, so that all who wait for it lose patience together. Then the nearest waiter: it ends last. */
  private obstacle(entry: Entry, claims: readonly Claim[], canWait: boolean): Obstacle | undefined {
    if (claims.length === 0) return undefined;
    let found: Obstacle | undefined;
    for (const other of this.holders) {
      const claim = other === entry ? undefined : other.held?.clash(claims);
      if (claim === undefined) continue;
      found = { other, claim, isOpenBlock: other.isBlock };
      if (other.isBlock) return found;
    }
    for (const other of canWait ? this.waiters : []) {
      if (other === entry) break;
      const claim = other.wanted?.clash(claims);
      if (claim !== undefined) found = { other, claim, isOpenBlock: false };
    }
    return found;
  }

  private waitFor({ other, claim, isOpenBlock }: Obstacle, signal: AbortSignal, deadline: number): Promise<void> {
    signal.throwIfAborted();
    const [left, patience] = [deadline - performance.now(), isOpenBlock ? BLOCK_PATIENCE_MS : Infinity];
    return new Promise((resolve, reject) => {
      const end = (error?: unknown): void => {
        clearTimeout(timer);
        signal.removeEventListener('abort', abort);
        other.watchers.delete(end);
        if (error === undefined) resolve();
        else reject(error);
      };
      const abort = (): void => end(signal.reason);
      const expire = (): void =>
        end(left <= patience ? new SqlError('55P03', 'canceling statement due to lock timeout') : conflict(claim));
      const limit = Math.min(left, patience);
      const timer = limit === Infinity ? undefined : setTimeout(expire, Math.max(0, limit));
      signal.addEventListener('abort', abort);
      other.watchers.add(end);
    });
  }
}

interface Obstacle {
  readonly other: Entry;
  readonly claim: Claim;
  readonly isOpenBlock: boolean;
}

function wake({ watchers }: Entry): void {
  for (const watcher of watchers) watcher();
}

function conflict({ table }: Claim): SqlError {
  return new SqlError('40001', `could not serialize access due to a concurrent change of table "${table}"`, {
    detail:
      'One transaction updates rows in place. The other deletes or replaces rows that may be the same, or alters the table.',
    hint: 'Retry the transaction. Statements that name different rows by a key, as in WHERE id = 1, do not conflict.',
  });
}
