import type { Logger } from 'pino';
import type { ClientFacts } from '../../admission/ticket.js';
import { type ClientActivity, type StatementRun, waitsItsTurn } from '../../catalog/activity.js';
import type { Catalog } from '../../catalog/catalog.js';
import type { ClientSettings } from '../../catalog/client-settings.js';
import { findClients, type SignalTarget } from '../../catalog/signals.js';
import type { LiveConfig } from '../../config/config.js';
import { GatewayError, type SqlError } from '../../errors.js';
import { Sharer } from '../../reuse/sharer.js';
import { Governor } from '../../routing/governor.js';
import { Router } from '../../routing/router.js';
import { awaitPromise, type Task } from '../../routing/task.js';
import type { SqlText } from '../../statement/shape.js';
import { ClientOutput } from '../../wire/client-output.js';
import { IdleWatch } from '../../wire/idle-watch.js';
import { SessionLoop } from '../../wire/session-loop.js';
import type { TextReader } from '../dialect/text-reader.js';
import type { ClientLogin, Identity } from '../login/client-login.js';
import { Command } from '../protocol/codes.js';
import { errorPayload, MysqlError } from '../protocol/errors.js';
import { packets } from '../protocol/fields.js';
import { Client } from './client.js';
import { ClientInput } from './client-input.js';
import { Conversation } from './conversation.js';
import { queryInterrupted } from './endings.js';
import { GatewayAnswers } from './gateway-answers.js';
import { changeUser, stateAfterReset, withoutInitConnect } from './new-session.js';
import type { SessionWarehouse } from './tenancy.js';

export interface SessionHost {
  readonly config: LiveConfig;
  readonly log: Logger;
  readonly mysqlTexts: TextReader;
  readonly catalog: Catalog;
  nextSequence(): number;
  /** Throws if it has been removed. */
  mysqlWarehouse(name: string): SessionWarehouse;
  /** `stopped` settles when nothing of the client's runs on a server, and its last answer has been sent. */
  onLeft(session: ClientSession, stopped: Promise<unknown>): void;
}

/** A logged-in client: its socket, and the one task that serves it. */
export class ClientSession extends SessionLoop implements ClientActivity {
  readonly engine = 'mysql';
  readonly pid: number;
  readonly address: string;
  client!: Client;
  protected readonly input: ClientInput;
  protected readonly output: ClientOutput;
  protected readonly idleWatch: IdleWatch;
  protected task: Task;
  private conversation!: Conversation;
  private gateway!: GatewayAnswers;
  private sharer!: Sharer;

  constructor(
    private readonly login: ClientLogin,
    private readonly host: SessionHost,
  ) {
    super(login.socket, host.log, host.config);
    this.pid = login.pid;
    this.address = login.address;
    this.input = new ClientInput(host.config);
    this.output = new ClientOutput(login.socket);
    this.idleWatch = new IdleWatch(host.config, () =>
      this.end(new MysqlError(4031, 'HY000', 'The client was disconnected because of idle-transaction-timeout')),
    );
    this.become(login.identity);
    this.task = this.serve();
    this.input.push(login.unread);
  }

  get warehouse(): SessionWarehouse {
    return this.client.warehouse;
  }

  get facts(): ClientFacts {
    return this.client.facts;
  }

  get isAdmin(): boolean {
    return this.client.identity.isAdmin;
  }

  get settings(): ClientSettings {
    return this.client.settings;
  }

  get serverPid(): number | undefined {
    return this.client.tenancy.connection?.pid ?? this.conversation.serverPid;
  }

  get state(): ClientActivity['state'] {
    if (this.conversation.working) return 'active';
    return this.client.inTransaction ? 'idle in transaction' : 'idle';
  }

  get run(): StatementRun | undefined {
    return this.client.runs.current;
  }

  read(sql: string): SqlText | Promise<SqlText> {
    return this.host.mysqlTexts.read(Buffer.from(sql), { ...this.client.rules, encoding: 'utf8mb4' });
  }

  worksOn(warehouse: string): boolean {
    const { client, run } = this;
    const isHeld = client.doorway.isWaiting || waitsItsTurn(run);
    const isBusy = this.conversation.working && !this.gateway.isBusy && !isHeld;
    if (warehouse !== this.facts.warehouse) return isBusy && run?.resource === warehouse;
    return isBusy || client.isOnServer || (client.tenancy.connection?.busy ?? false);
  }

  /** Only the client's own command is killed. Between the gateway's, the request is noticed before that is sent. */
  async cancel(): Promise<void> {
    const { client } = this;
    const { connection } = client.tenancy;
    this.cutResult(queryInterrupted());
    const killing = client.relay && connection?.busy ? connection.cancel() : undefined;
    client.cancelRequested = this.conversation.working;
    this.gateway.cancel();
    this.wake();
    await killing;
  }

  terminate(): void {
    this.end(new MysqlError(1927, '70100', 'Connection was killed'));
  }

  dismiss(why: string): void {
    this.conversation.farewell = why;
    this.wake();
  }

  protected get saidGoodbye(): boolean {
    return this.input.endsWithQuit;
  }

  protected sendAndThrottle(): void {
    const { client } = this;
    this.pump(client.tenancy.connection, undefined);
    if (client.inTransaction && !this.conversation.working && !this.output.isBehind) this.idleWatch.start();
    else this.idleWatch.stop();
  }

  protected endOfCutResult(error: SqlError, sequence: number): Buffer {
    this.client.diagnostics.onRefusal(error);
    return packets(errorPayload(error), sequence);
  }

  protected close(reason: SqlError | undefined): void {
    const { client } = this;
    const isInsidePart = client.relay && client.tenancy.connection?.replies.isInsidePart;
    client.breaker.reset();
    this.conversation.reads.withdraw();
    this.sharer.leave();
    client.outgoing.discard();
    if (client.isAnswered) client.outgoing.sequence = this.input.isInsideCommand ? this.input.sequence : 0;
    if (reason && !isInsidePart && !this.sharer.isInsideReply) client.outgoing.send(errorPayload(reason));
    client.runs.fail(reason ?? new GatewayError('server-lost', 'the client closed its connection'));
    this.host.onLeft(this, this.hangUp(this.leave()));
  }

  private *serve(): Task {
    for (;;) {
      const payload = yield* this.conversation.run();
      const { client: before, conversation } = this;
      before.isAnswered = false;
      const isReset = payload[0] === Command.ResetConnection;
      const identity = isReset ? before.identity : yield* changeUser(before, this.login, payload);
      this.become(withoutInitConnect(identity));
      this.conversation.farewell = conversation.farewell;
      this.client.statements.numberAfter(before.statements);
      if (isReset) this.client.adopt(stateAfterReset(before, this.client.state));
      yield* awaitPromise(this.leave(before), this.client);
      this.client.outgoing.sequence = before.outgoing.sequence;
      this.client.succeed();
    }
  }

  private become(identity: Identity): void {
    const { host, input, output, pid, wake } = this;
    const { catalog, config } = host;
    const { admission, hotRows } = catalog;
    const recorder = {
      nextSequence: (): number => host.nextSequence(),
      record: (run: StatementRun): void => catalog.record(this, run, performance.now()),
    };
    const warehouse = host.mysqlWarehouse(identity.warehouse);
    const { capabilities } = this.login;
    const client = new Client({
      pid,
      identity,
      capabilities,
      input,
      output,
      warehouse,
      admission,
      hotRows,
      recorder,
      wake,
    });
    this.client = client;
    this.gateway = new GatewayAnswers(client, () => catalog.session(this));
    this.sharer = new Sharer(catalog.sources.sharedResults, client);
    this.conversation = new Conversation(
      {
        client,
        router: new Router(admission, config, client),
        governor: new Governor(admission, client),
        gateway: this.gateway,
        sharer: this.sharer,
        self: this,
        findClients: (other: number): Promise<SignalTarget[]> => findClients(catalog.sources, other),
      },
      host.mysqlTexts,
    );
  }

  private async leave({ tenancy, slots, rowWork }: Client = this.client): Promise<void> {
    rowWork.leave();
    await tenancy.leave();
    slots.releaseAll();
  }
}
