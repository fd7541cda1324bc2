import { randomInt } from 'node:crypto';
import type { Logger } from 'pino';
import type { ClientFacts } from '../../admission/ticket.js';
import { type ClientActivity, type StatementRun, waitsItsTurn } from '../../catalog/activity.js';
import type { Catalog } from '../../catalog/catalog.js';
import { ClientSettings } from '../../catalog/client-settings.js';
import type { LiveConfig } from '../../config/config.js';
import { GatewayError, SqlError } from '../../errors.js';
import { Sharer } from '../../reuse/sharer.js';
import { Governor } from '../../routing/governor.js';
import type { ReplicaSource } from '../../routing/replica-reads.js';
import { Router } from '../../routing/router.js';
import { awaitPromise, type Task } from '../../routing/task.js';
import type { SqlText } from '../../statement/shape.js';
import type { ClientOutput } from '../../wire/client-output.js';
import { IdleWatch } from '../../wire/idle-watch.js';
import { SessionLoop } from '../../wire/session-loop.js';
import type { TextReader } from '../dialect/text-reader.js';
import type { ClientLogin } from '../login/client-login.js';
import { backendKeyData, errorResponse, readyForQuery } from '../protocol/backend.js';
import { Status } from '../protocol/codes.js';
import { Client } from './client.js';
import type { ClientInput } from './client-input.js';
import { Conversation } from './conversation.js';
import { queryCancelled } from './endings.js';
import { GatewayLink } from './gateway-link.js';
import { splitLoginSettings } from './login-settings.js';
import { StepReader } from './step-reader.js';
import type { Tenancy } from './tenancy.js';

export interface SessionHost {
  readonly config: LiveConfig;
  readonly log: Logger;
  readonly texts: TextReader;
  readonly catalog: Catalog;
  nextSequence(): number;
  /** `stopped` settles when nothing of the client's runs on a server, and its last answer has been sent. */
  onLeft(session: ClientSession, stopped: Promise<unknown>): void;
}

export interface SessionWarehouse extends ReplicaSource {
  tenancyFor(client: Client, login: ClientLogin): Tenancy;
  releaseDatabase(name: string, asker: ClientFacts): Promise<void>;
}

/** A logged-in client: its socket, and the one task that serves it. */
export class ClientSession extends SessionLoop implements ClientActivity {
  readonly secret: number = randomInt(2 ** 32) | 0;
  readonly address: string;
  readonly isAdmin: boolean;
  readonly client: Client;
  private readonly gateway: GatewayLink;
  private readonly conversation: Conversation;
  private readonly sharer: Sharer;
  protected readonly input: ClientInput;
  protected readonly output: ClientOutput;
  protected readonly idleWatch: IdleWatch;
  protected task: Task;

  constructor(
    readonly pid: number,
    login: ClientLogin,
    private readonly host: SessionHost,
    readonly warehouse: SessionWarehouse,
  ) {
    super(login.socket, host.log, host.config);
    const { config, catalog } = host;
    this.address = login.address;
    this.isAdmin = login.isAdmin;
    const [ownSettings, settings] = splitLoginSettings(login.settings);
    const client = new Client({
      pid,
      login,
      config,
      admission: catalog.admission,
      hotRows: catalog.hotRows,
      settings: new ClientSettings(ownSettings),
      wake: this.wake,
      recorder: {
        nextSequence: (): number => host.nextSequence(),
        record: (run: StatementRun): void => catalog.record(this, run, performance.now()),
      },
      warehouse,
      tenancyFor: (tenant: Client): Tenancy => warehouse.tenancyFor(tenant, { ...login, settings }),
    });
    this.client = client;
    this.input = client.input;
    this.output = client.output;
    this.gateway = new GatewayLink(client, config, () => catalog.session(this));
    this.sharer = new Sharer(catalog.sources.sharedResults, client);
    this.conversation = new Conversation(
      {
        client,
        router: new Router(catalog.admission, config, client),
        config,
        governor: new Governor(catalog.admission, client),
        gateway: this.gateway,
        sharer: this.sharer,
        releaseDatabase: (name: string): Promise<void> => warehouse.releaseDatabase(name, client.facts),
      },
      new StepReader(client, host.texts, config),
    );
    this.idleWatch = new IdleWatch(config, () =>
      this.end(new SqlError('25P03', 'terminating connection due to idle-in-transaction timeout')),
    );
    this.task = this.greet();
    client.input.push(login.unread);
  }

  get facts(): ClientFacts {
    return this.client.facts;
  }

  get engine(): ClientActivity['engine'] {
    return this.client.tenancy.engine;
  }

  get serverPid(): number | undefined {
    if (this.engine !== 'postgres') return undefined;
    return this.client.tenancy.lease?.connection.pid ?? this.conversation.reads.read?.carrier?.serverPid;
  }

  get state(): ClientActivity['state'] {
    const { transaction } = this.client;
    if (this.conversation.working || transaction.batchStarted) return 'active';
    if (transaction.status === Status.Idle) return 'idle';
    return transaction.status === Status.Failed ? 'idle in transaction (aborted)' : 'idle in transaction';
  }

  get run(): StatementRun | undefined {
    return this.client.runs.current;
  }

  get settings(): ClientSettings {
    return this.client.settings;
  }

  worksOn(warehouse: string): boolean {
    const { transaction, tenancy, doorway } = this.client;
    const { run } = this;
    const isBusy = this.conversation.working && !this.gateway.lease?.busy && !doorway.isWaiting && !waitsItsTurn(run);
    if (warehouse !== this.facts.warehouse) return isBusy && run?.resource === warehouse;
    return isBusy || transaction.isOnServer || (tenancy.lease?.busy ?? false);
  }

  read(sql: string): SqlText | Promise<SqlText> {
    return this.host.texts.read(Buffer.from(sql), { ...this.client.rules, encoding: 'UTF8' });
  }

  /** Settles when the request can no longer hit a later statement. */
  async cancel(): Promise<void> {
    const { client, conversation } = this;
    this.cutResult(queryCancelled());
    const leases =
      conversation.working || client.transaction.batchStarted ? [client.tenancy.lease, this.gateway.lease] : [];
    const cancels = leases.map((lease) => lease?.busy && lease.connection.cancel());
    client.cancelRequested = conversation.working;
    this.wake();
    await Promise.all(cancels);
  }

  terminate(): void {
    this.end(new GatewayError('shutting-down', 'terminating connection due to administrator command'));
  }

  /** Ends the session as soon as it is between transactions. */
  dismiss(why: string): void {
    this.conversation.farewell = why;
    this.wake();
  }

  private *greet(): Task {
    const { client } = this;
    client.report(yield* awaitPromise(client.tenancy.greet(), client));
    client.output.append(backendKeyData(this.pid, this.secret));
    client.output.append(readyForQuery(Status.Idle));
    this.task = this.conversation.run();
    this.wake();
  }

  protected get saidGoodbye(): boolean {
    return this.input.endsWithTerminate;
  }

  protected sendAndThrottle(): void {
    const { tenancy, transaction } = this.client;
    this.pump(tenancy.lease?.connection, this.gateway.lease?.connection);
    if (transaction.isIdle || this.conversation.working || tenancy.lease?.busy || this.output.isBehind)
      this.idleWatch.stop();
    else this.idleWatch.start();
  }

  protected endOfCutResult(error: SqlError): Buffer {
    return Buffer.concat([errorResponse(error), readyForQuery(Status.Idle)]);
  }

  protected close(reason: SqlError | undefined): void {
    const { client } = this;
    client.breaker.reset();
    this.conversation.reads.withdraw();
    client.rows.leave();
    this.sharer.leave();
    const isInsideRow = [client.tenancy.lease, this.gateway.lease].some((lease) => lease?.connection.isInsideRow);
    if (reason && !isInsideRow && !this.sharer.isInsideReply) client.output.append(errorResponse(reason, 'FATAL'));
    client.runs.fail(reason ?? new GatewayError('server-lost', 'the client closed its connection'));
    this.gateway.close();
    this.host.onLeft(this, this.hangUp(client.tenancy.leave().then(() => client.slots.releaseAll())));
  }
}
