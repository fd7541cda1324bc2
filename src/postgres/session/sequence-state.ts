import type { Plan } from '../../statement/plan.js';
import type { Account } from '../server/account.js';
import type { ServerConnection } from '../server/server-connection.js';

const LINGER_MS = 1000;
/** For a client that has not shown the habit itself. Long enough for its next statement, if that follows at once. */
const BRIEF_LINGER_MS = 50;

/** Keeps one client's `currval` and `lastval` from every other client, and within its own reach where it can. */
export class SequenceState {
  /** Where the connection that it last used belongs. */
  pool: Account | undefined = undefined;
  private readsLate = false;
  private lastUsed: ServerConnection | undefined;

  constructor(
    private readonly account: Account,
    private readonly client: number,
  ) {}

  /** How long to keep a connection after a transaction that may have called `nextval`. */
  get lingerMs(): number {
    if (!this.account.readsSequencesLate) return 0;
    return this.readsLate ? LINGER_MS : BRIEF_LINGER_MS;
  }

  /** `advancedHere`: the same transaction may have called `nextval`. */
  note(plans: readonly Plan[], advancedHere: boolean): void {
    for (const plan of plans) {
      if (!plan.readsSequenceState) continue;
      this.account.readsSequences = true;
      if (!advancedHere) this.readsLate = this.account.readsSequencesLate = true;
    }
  }

  onAdvanced(connection: ServerConnection, pool: Account): void {
    this.pool = pool;
    connection.sequenceOwner = this.client;
    this.lastUsed = connection;
  }

  suits(connection: ServerConnection): boolean {
    const own = this.lastUsed;
    if (own?.usable && own.sequenceOwner === this.client && !own.receiver) return connection === own;
    return connection.sequenceOwner === undefined;
  }

  /** Forgetting throws away the values that a sequence has cached, so that is put off until somebody could tell. */
  mustBeForgottenOn(connection: ServerConnection): boolean {
    const { sequenceOwner } = connection;
    // The client's own values are out of date once it has used another connection.
    if (sequenceOwner === undefined || (sequenceOwner === this.client && connection === this.lastUsed)) return false;
    return this.account.readsSequences || !this.account.facts?.hasCachedSequences;
  }
}
