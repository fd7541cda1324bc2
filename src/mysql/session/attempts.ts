import type { StatementRun } from '../../catalog/activity.js';
import { type Guard, killed, type Suspected } from '../../routing/breaker.js';
import type { Route } from '../../routing/router.js';
import type { Task } from '../../routing/task.js';
import type { MysqlPlan } from '../dialect/statement.js';
import type { Outcome } from '../protocol/outcome.js';
import type { ServerConnection } from '../server/server-connection.js';
import type { Client } from './client.js';
import { KILLED } from './endings.js';
import type { Relay, Verdict } from './relay.js';
import type { Request } from './request.js';
import type { Sender } from './sender.js';

interface Timing {
  readonly mayRerun: boolean;
  readonly judge: (outcome: Outcome) => Verdict;
  readonly onSending: (() => void) | undefined;
}

/** The tries at one request. The reply to each can be held, so that its client hears only of the last. */
export class Attempts {
  /** Of the try that the client heard of. */
  relay: Relay | undefined = undefined;
  /** Some of a try that broke off had gone to the client. */
  wasSeen = false;
  /** Why it could not start over if it failed. */
  readonly obstacle: string | undefined;

  constructor(
    readonly client: Client,
    private readonly sender: Sender,
    readonly request: Request,
    public run: StatementRun,
    readonly route: Route,
  ) {
    this.obstacle = whyNotRepeatable(client, request, route);
  }

  get runsStoredCode(): boolean {
    return this.route.plans.some((plan) => (plan as MysqlPlan).runsStoredCode);
  }

  getReady(): Task<ServerConnection> {
    return this.sender.getReady(this.request, this.run, this.route.fixed ? 'point' : 'admitted');
  }

  *attempt(connection: ServerConnection, holds: boolean, judge: Relay['judge'], onSending?: () => void): Task<Relay> {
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

  /** Closes the connection of a try that the client will not hear of. */
  abandon(): void {
    const { client } = this;
    client.relay = undefined;
    client.isAnswered = false;
    client.breaker.reset();
    void client.tenancy.drop();
  }

  timing(suspected: Suspected, connection: ServerConnection): Timing {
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

  guard(suspected: Suspected, connection: ServerConnection): Guard {
    const { heldBytes } = this.client.warehouse.config().serverless;
    return {
      ...suspected,
      cancel: (): Promise<void> => connection.cancel(),
      whyNotRerun: (): string => this.obstacle ?? `its result had passed sink.max-buffer-size (${heldBytes} bytes)`,
    };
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
}

function whyNotRepeatable(client: Client, { text, execution }: Request, { plans }: Route): string | undefined {
  if (!client.isAutocommit) return 'it is in a transaction';
  if (text.shape.statements.length > 1) return 'it was sent together with other statements';
  if (execution?.wantsCursor) return 'it opens a cursor';
  return plans.find(({ lastingEffect }) => lastingEffect !== undefined)?.lastingEffect;
}
