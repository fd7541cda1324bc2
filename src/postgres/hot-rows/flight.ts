import { outcomeUnknownError } from '../../errors.js';
import type { Flight, Landing } from '../../hot-rows/job.js';
import type { RowPlan } from '../../statement/rows/plan.js';
import type { ServerError } from '../protocol/backend.js';
import { Backend, Status } from '../protocol/codes.js';
import { Lease, type LeaseHolder, type Outcome, Show } from '../server/lease.js';
import { runOwn } from '../server/own-statements.js';
import { CHECK_FAILED, existenceCheck, tableChecks } from './checks.js';
import { type Command, CommandReply, sendCommand } from './command.js';
import type { Site } from './site.js';

const REJECTED: Landing = { kind: 'rejected' };
/** A COMMIT that fails with one of these classes has rolled back: integrity, and transaction rollback. */
const ROLLED_BACK = /^(?:23|40)/;

export interface Cargo {
  readonly plan: RowPlan;
  readonly statement: Command;
  readonly timesQuery: Command | undefined;
  /** Of an upsert's row. */
  readonly key: readonly string[] | undefined;
  /** If given, the COMMIT waits for the reply and for this verdict on it. */
  readonly approve: ((reply: CommandReply) => boolean) | undefined;
  /** The landing of a statement that has been committed. */
  deliver(reply: CommandReply, times: CommandReply | undefined, notices: readonly Buffer[]): Landing;
}

/** One merged statement. As a rule it leaves in one write, together with its checks and its COMMIT. */
export class MergedFlight implements Flight, LeaseHolder {
  private lease: Lease | undefined;
  private reply: CommandReply | undefined;
  private times: CommandReply | undefined;
  private readonly commit = new CommandReply();
  private readonly notices: Buffer[] = [];
  /** `refused`: no COMMIT has run, or ever will. */
  private ending: 'undecided' | 'committing' | 'refused' | 'rolling back' = 'undecided';
  private hasLanded = false;

  constructor(
    private readonly site: Site,
    private readonly cargo: Cargo,
    private readonly land: (landing: Landing) => void,
  ) {
    this.wake();
  }

  cancel(isUnanimous: boolean): void {
    const { lease } = this;
    // It would end the wait for a standby, and the others would be told of a commit that a failover can lose.
    if (this.reply?.completion && !isUnanimous) return;
    if (!lease) this.finish(REJECTED);
    else if (lease.busy && !this.hasLanded && this.ending !== 'rolling back') void lease.connection.cancel();
  }

  wake(): void {
    const { lease } = this;
    if (this.hasLanded) return;
    if (!lease) this.start();
    else if (lease.connection.lost || lease.ended) this.finish(this.outcome());
    else if (!lease.busy && lease.connection.cancelsInFlight === 0) this.onAnswered(lease);
  }

  relay(chunk: Buffer, from: number, to: number): void {
    // A connection's first COMMIT also brings a ParseComplete.
    if (chunk[from] === Backend.NoticeResponse) this.notices.push(Buffer.from(chunk.subarray(from, to)));
  }

  relayNotification(): void {}

  intercept(): boolean {
    return true;
  }

  onServerError(): void {}

  private start(): void {
    const { site, cargo } = this;
    const lease = site.lease(this);
    if (!(lease instanceof Lease)) {
      if (lease) this.finish({ kind: 'failed', error: lease });
      return;
    }
    this.lease = lease;
    runOwn(lease, { sql: 'BEGIN' }, Show.Nothing);
    if (site.isServer) {
      const [lock, check] = tableChecks(cargo.plan);
      runOwn(lease, lock, Show.Nothing);
      runOwn(lease, check, Show.Nothing, {
        onEnd: (_: Outcome, error?: ServerError): void =>
          void (error?.sqlState === CHECK_FAILED && site.onCatalogChanged()),
      });
    }
    this.times = cargo.timesQuery && sendCommand(lease, cargo.timesQuery);
    if (cargo.key) runOwn(lease, existenceCheck(cargo.plan, cargo.key, site.isServer), Show.Nothing);
    this.reply = sendCommand(lease, cargo.statement);
    if (!cargo.approve && site.isServer) {
      // So that `cancel` knows when the commit has begun.
      lease.askForReplies();
      this.sendCommit(lease);
    }
    lease.sync(Show.Nothing);
    lease.connection.flush();
  }

  private onAnswered(lease: Lease): void {
    const { connection } = lease;
    if (lease.status === Status.Idle || this.ending === 'rolling back' || lease.setupError) {
      connection.usable &&= lease.status === Status.Idle && !lease.setupError;
      this.finish(this.outcome());
      return;
    }
    const isOpen = this.ending === 'undecided' && lease.status === Status.InTransaction;
    if (isOpen && this.site.isCurrent() && (this.cargo.approve?.(this.reply as CommandReply) ?? true)) {
      this.sendCommit(lease);
    } else {
      this.ending = 'rolling back';
      runOwn(lease, { sql: 'ROLLBACK' }, Show.Nothing);
    }
    lease.sync(Show.Nothing);
    connection.flush();
  }

  private sendCommit(lease: Lease): void {
    const { commit } = this;
    this.ending = 'committing';
    runOwn(lease, { sql: 'COMMIT' }, Show.All, {
      hiding: true,
      onMessage: commit.onMessage.bind(commit),
      onEnd: (outcome: Outcome, error?: ServerError): void => {
        commit.onEnd(outcome, error);
        if (outcome === 'skipped') this.ending = 'refused';
      },
    });
  }

  private outcome(): Landing {
    const { commit, reply, times, notices } = this;
    if (commit.completion?.includes('COMMIT')) return this.cargo.deliver(reply as CommandReply, times, notices);
    if (this.ending !== 'committing' || ROLLED_BACK.test(commit.error?.sqlState ?? '')) return REJECTED;
    const cause = commit.error ? `its commit failed (${commit.error.message})` : 'the server closed the connection';
    return { kind: 'failed', error: outcomeUnknownError(cause) };
  }

  private finish(landing: Landing): void {
    if (this.hasLanded) return;
    this.hasLanded = true;
    const wasSent = this.lease !== undefined;
    this.site.release();
    if (wasSent) this.land(landing);
    else queueMicrotask(() => this.land(landing));
  }
}
