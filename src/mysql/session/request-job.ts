import { detourOf, type StatementRun } from '../../catalog/activity.js';
import { SqlError } from '../../errors.js';
import { type Guard, killed, type Suspected } from '../../routing/breaker.js';
import type { Job, Visited } from '../../routing/job.js';
import { mayRepeat, ServerLost } from '../../routing/recovery.js';
import type { Replica } from '../../routing/replica-reads.js';
import type { Route } from '../../routing/router.js';
import type { Task } from '../../routing/task.js';
import { detailsOf, type MysqlPlan } from '../dialect/statement.js';
import { isExplainable } from '../dialect/texts.js';
import { Command } from '../protocol/codes.js';
import { MysqlError } from '../protocol/errors.js';
import type { Outcome } from '../protocol/outcome.js';
import type { ServerConnection } from '../server/server-connection.js';
import { moveOn, mustStay } from './aftermath.js';
import { type Client, SESSION_FLAGS } from './client.js';
import { estimateCost, mayHaveRolledBack } from './cost-estimate.js';
import { ConnectionLost, QUERY_INTERRUPTED } from './endings.js';
import type { Relay, Verdict } from './relay.js';
import type { Request } from './request.js';
import type { Sender } from './sender.js';
import { visit } from './visit.js';

/** Interrupted, or a sort aborted. */
const KILLED: ReadonlySet<number | undefined> = new Set([QUERY_INTERRUPTED, 1028]);
/** Shutting down, or the connection killed, on MariaDB and on MySQL. */
const SESSION_ENDED: ReadonlySet<number | undefined> = new Set([1053, 1927, 3169]);
/** Shutting down, killed, read-only, out of memory or disk, or in a lock conflict with replication. */
const OTHER_SERVERS_FAULT: ReadonlySet<number | undefined> = new Set([
  1053, 1927, 1290, 1792, 1836, 1021, 1037, 1041, 1114, 1205, 1213, 1412,
]);
/** A replica that lags may lack a new database, table, column, function or right. */
const NOT_THERE_YET: ReadonlySet<number | undefined> = new Set([1044, 1049, 1054, 1142, 1143, 1146, 1305, 1370]);

interface Timing {
  readonly mayRerun: boolean;
  readonly judge: (outcome: Outcome) => Verdict;
  readonly onSending: (() => void) | undefined;
}

/** One request that a queue's policy applies to, in the MySQL protocol. */
export class RequestJob implements Job {
  readonly isFresh: boolean;
  /** Of the try that the client heard of. */
  relay: Relay | undefined = undefined;
  /** Some of a try that broke off had gone to the client. */
  private wasSeen = false;
  readonly obstacle: string | undefined;
  retries = 0;

  constructor(
    private readonly client: Client,
    private readonly sender: Sender,
    private readonly request: Request,
    public run: StatementRun,
    readonly route: Route,
    readonly recovers: boolean,
  ) {
    this.isFresh = !client.inTransaction && !client.isOnServer;
    this.obstacle = whyNotRepeatable(client, request, route);
  }

  get hasNoConnection(): boolean {
    return !this.client.tenancy.connection && !this.client.isOnServer;
  }

  *runPlainly(): Task {
    yield* this.attemptAtHome(yield* this.getReady(), false, undefined);
  }

  /** A failure is hidden, since the statement itself will raise it. */
  *estimate(suspected: Suspected): Task<number | undefined> {
    const { client, request } = this;
    const [statement, second] = request.text.shape.statements;
    // An EXPLAIN evaluates what looks constant, stored functions included.
    const hasEffects = !statement || detailsOf(statement).hold !== undefined || this.runsStoredCode;
    if (hasEffects || second || !isExplainable(statement)) return undefined;
    // The EXPLAIN would be the transaction that a SET TRANSACTION was meant for.
    if (client.isAutocommit && client.holdings.nextTransaction) return undefined;
    const connection = yield* this.getReady();
    // Without autocommit the EXPLAIN begins a transaction, which a statement that is refused or moved would not end.
    const begins = !client.isAutocommit && !client.inTransaction && client.holdings.isEmpty;
    const cost = yield* this.explain(suspected, connection);
    if (begins) {
      connection.ask(Command.Query, 'ROLLBACK AND NO CHAIN NO RELEASE');
      yield* client.collect(connection);
    }
    return cost;
  }

  private *explain(suspected: Suspected, connection: ServerConnection): Task<number | undefined> {
    const { client, request } = this;
    const { breaker } = client;
    this.run.stage = 'estimating';
    breaker.start(this.guard(suspected, connection));
    try {
      return yield* estimateCost(client, connection, request);
    } catch (error) {
      if (!(error instanceof MysqlError)) throw error;
      if (!mayHaveRolledBack(error)) return breaker.tripped ? Number.POSITIVE_INFINITY : undefined;
      connection.ask(Command.Ping, '');
      yield* client.collect(connection);
      client.status = connection.replies.status & SESSION_FLAGS;
      throw error;
    } finally {
      breaker.reset();
    }
  }

  *runUnderBreaker(suspected: Suspected): Task<boolean> {
    const connection = yield* this.getReady();
    const { mayRerun, judge, onSending } = this.timing(suspected, connection);
    const relay = yield* this.attemptAtHome(connection, mayRerun, judge, onSending);
    this.client.breaker.reset();
    return relay.verdict === 'absorb';
  }

  private timing(suspected: Suspected, connection: ServerConnection): Timing {
    const { client } = this;
    const { breaker, outgoing } = client;
    const { isTimed, rerunsCancelled } = suspected.policy;
    const guard = this.guard(suspected, connection);
    const mayRerun = rerunsCancelled && !this.obstacle;
    const judge = (outcome: Outcome): Verdict => {
      breaker.stop(guard, !outcome.error);
      if (!breaker.tripped || client.cancelRequested || !this.wasCutShort(outcome)) return 'pass';
      return mayRerun && outgoing.isHolding ? 'absorb' : killed(guard);
    };
    return { mayRerun, judge, onSending: isTimed ? (): void => breaker.start(guard) : undefined };
  }

  *vacate(): Task {
    this.client.throwIfCancelled();
    yield* moveOn(this.client) ?? [];
  }

  hasServerAt(destination: string): boolean {
    return this.client.warehouse.hasServerAt(destination);
  }

  get isTied(): boolean {
    return this.client.tenancy.connection !== undefined || mustStay(this.client);
  }

  *runOnServerAt(destination: string): Task<string | undefined> {
    const visited = yield* this.runAway(destination);
    return typeof visited === 'string' ? undefined : visited.failure;
  }

  get needsPrimary(): boolean {
    const { output, rowWork } = this.client;
    return output.tap !== undefined || rowWork.readsCounters(this.route.plans);
  }

  runOnReplica(replica: Replica, suspected: Suspected): Task<Visited> {
    return this.runAway(replica, suspected);
  }

  private *runAway(destination: string | Replica, suspected?: Suspected): Task<Visited> {
    const { client } = this;
    const { tenancy, breaker } = client;
    let visited: Visited;
    this.run.stage = 'waiting for replica';
    try {
      const failure = yield* visit(client, destination);
      visited = failure === undefined ? yield* this.attemptAway(suspected) : { failure };
    } catch (error) {
      const isFault = error instanceof ConnectionLost || error instanceof SqlError;
      if (!isFault || client.cancelRequested || this.wasSeen) throw error;
      visited = { failure: error.message || 'the server closed the connection' };
    }
    breaker.reset();
    if (visited === 'done') return visited;
    client.relay = undefined;
    client.isAnswered = false;
    void tenancy.drop();
    return visited;
  }

  /** `suspected`: it is a balanced read, which the breaker times. */
  private *attemptAway(suspected: Suspected | undefined): Task<Visited> {
    const { tenancy, outgoing } = this.client;
    const connection = tenancy.connection as ServerConnection;
    const timing = suspected && this.timing(suspected, connection);
    if (!timing) detourOf(this.run).ranOn = 'other server';
    let wasCancelled = false;
    const judge = (outcome: Outcome): Verdict => {
      const verdict = timing?.judge(outcome) ?? 'pass';
      wasCancelled = verdict === 'absorb';
      const isFault = this.isOtherServersFault(outcome.error) || (timing && NOT_THERE_YET.has(outcome.error?.code));
      return verdict === 'pass' && outgoing.isHolding && isFault ? 'absorb' : verdict;
    };
    const { verdict, error } = yield* this.attempt(connection, true, judge, timing?.onSending);
    if (verdict !== 'absorb') return 'done';
    return wasCancelled ? 'cancelled' : { failure: error?.message ?? '' };
  }

  *runApart(): Task {
    const { tenancy, warehouse } = this.client;
    const isFree = !tenancy.connection && !tenancy.isForLife;
    detourOf(this.run).ranOn = isFree ? 'separate pool' : 'own connection';
    this.run.stage = 'waiting for connection';
    if (isFree) yield* tenancy.acquire('admitted', warehouse.separatePoolFor(tenancy.account));
    yield* this.runPlainly();
  }

  private get runsStoredCode(): boolean {
    return this.route.plans.some((plan) => (plan as MysqlPlan).runsStoredCode);
  }

  /** Throws `ServerLost` if it can start over. */
  private *attemptAtHome(
    connection: ServerConnection,
    holds: boolean,
    judge: Relay['judge'],
    onSending?: () => void,
  ): Task<Relay> {
    const { client } = this;
    if (!mayRepeat(this) || mustStay(client)) return yield* this.attempt(connection, holds, judge, onSending);
    let farewell: MysqlError | undefined;
    const judgeLoss = (outcome: Outcome): Verdict => {
      if (client.outgoing.isHolding && SESSION_ENDED.has(outcome.error?.code)) farewell = outcome.error;
      return farewell ? 'absorb' : (judge?.(outcome) ?? 'pass');
    };
    try {
      const relay = yield* this.attempt(connection, true, judgeLoss, onSending);
      if (!farewell) return relay;
    } catch (error) {
      if (!(error instanceof ConnectionLost) || this.wasSeen) throw error;
    }
    client.relay = undefined;
    client.isAnswered = false;
    client.breaker.reset();
    client.diagnostics.insertId ??= 0;
    void client.tenancy.drop();
    throw new ServerLost(farewell?.message);
  }

  private *attempt(
    connection: ServerConnection,
    holds: boolean,
    judge: Relay['judge'],
    onSending?: () => void,
  ): Task<Relay> {
    const { client, request, route } = this;
    const { outgoing } = client;
    const relay = this.sender.relayFor(request, route);
    relay.judge = judge;
    this.relay = relay;
    this.run.stage = 'running';
    if (holds) outgoing.hold(client.warehouse.config().serverless.heldBytes);
    try {
      yield* this.sender.send(request, route.plans, connection, relay, onSending);
    } catch (error) {
      this.wasSeen = !outgoing.isHolding;
      outgoing.discard();
      throw error;
    }
    if (relay.verdict === 'absorb') {
      outgoing.discard();
      connection.warnings = relay;
      connection.insertId = undefined;
    }
    outgoing.release();
    // The slot is kept until the client reads, or slow readers could each be owed a whole held result.
    while (holds && client.output.isCongested) yield;
    return relay;
  }

  /**
   * A killed SLEEP or GET_LOCK returns a value and no error, and a killed subquery can make a condition false. So a
   * result stands only if something may have been written.
   */
  private wasCutShort({ error, rows, affectedRows }: Outcome): boolean {
    if (error) return KILLED.has(error.code);
    const [statement, second] = this.request.text.shape.statements;
    if (!statement || second || this.runsStoredCode || statement.changesCatalog) return false;
    return rows === undefined ? affectedRows === 0 : statement.governedAs === 'SELECT';
  }

  private isOtherServersFault(error: MysqlError | undefined): boolean {
    return OTHER_SERVERS_FAULT.has(error?.code) || (KILLED.has(error?.code) && !this.client.cancelRequested);
  }

  private getReady(): Task<ServerConnection> {
    return this.sender.getReady(this.request, this.run, this.route.fixed ? 'point' : 'admitted');
  }

  private guard(suspected: Suspected, connection: ServerConnection): Guard {
    const { heldBytes } = this.client.warehouse.config().serverless;
    return {
      ...suspected,
      cancel: (): Promise<void> => connection.cancel(),
      whyNotRerun: (): string => this.obstacle ?? `its result had passed sink.max-buffer-size (${heldBytes} bytes)`,
    };
  }
}

function whyNotRepeatable(client: Client, { text, execution }: Request, { plans }: Route): string | undefined {
  if (!client.isAutocommit) return 'it is in a transaction';
  if (text.shape.statements.length > 1) return 'it was sent together with other statements';
  if (execution?.wantsCursor) return 'it opens a cursor';
  return plans.find(({ lastingEffect }) => lastingEffect !== undefined)?.lastingEffect;
}
