import { randomInt } from 'node:crypto';
import type { Socket } from 'node:net';
import { finished } from 'node:stream/promises';
import type { Logger } from 'pino';
import type { ClientFacts } from '../../admission/ticket.js';
import type { ClientActivity, StatementRun } from '../../catalog/activity.js';
import type { Catalog } from '../../catalog/catalog.js';
import { ClientSettings } from '../../catalog/client-settings.js';
import type { LiveConfig } from '../../config/config.js';
import { asSqlError, GatewayError, SqlError } from '../../errors.js';
import { flushAtEndOfTurn } from '../../routing/end-of-turn.js';
import { Governor } from '../../routing/governor.js';
import { Router } from '../../routing/router.js';
import { awaitPromise, type Task } from '../../routing/task.js';
import { IdleWatch } from '../../wire/idle-watch.js';
import { receive } from '../../wire/socket-io.js';
import type { TextReader } from '../dialect/text-reader.js';
import type { ClientLogin } from '../login/client-login.js';
import { backendKeyData, errorResponse, readyForQuery } from '../protocol/backend.js';
import { Status } from '../protocol/codes.js';
import { Client } from './client.js';
import { Conversation } from './conversation.js';
import { HangUp } from './endings.js';
import { GatewayLink } from './gateway-link.js';
import { splitLoginSettings } from './login-settings.js';
import { StepReader } from './step-reader.js';
import type { Tenancy } from './tenancy.js';

/** A client that neither reads its last answer nor closes is cut off after this long a silence. */
const CLOSE_TIMEOUT_MS = 5000;

export interface SessionHost {
  readonly config: LiveConfig;
  readonly log: Logger;
  readonly texts: TextReader;
  readonly catalog: Catalog;
  nextSequence(): number;
  /** `stopped` settles when nothing of the client's runs on a server, and its last answer has been sent. */
  onLeft(session: ClientSession, stopped: Promise<unknown>): void;
}

export interface SessionWarehouse {
  tenancyFor(client: Client, login: ClientLogin): Tenancy;
  releaseDatabase(name: string, asker: ClientFacts): Promise<void>;
}

/** A logged-in client: its socket, and the one task that serves it, which every event here wakes. */
export class ClientSession implements ClientActivity {
  readonly secret: number = randomInt(2 ** 32) | 0;
  readonly address: string;
  readonly isAdmin: boolean;
  readonly client: Client;
  private readonly socket: Socket;
  private readonly gateway: GatewayLink;
  private readonly conversation: Conversation;
  private readonly idleWatch: IdleWatch;
  private task: Task;
  flushIsDue = false;
  private awake = false;
  private wokenAgain = false;
  private ending: HangUp | undefined;
  private ended = false;

  constructor(
    readonly pid: number,
    login: ClientLogin,
    private readonly host: SessionHost,
    readonly warehouse: SessionWarehouse,
  ) {
    const { config, catalog } = host;
    this.address = login.address;
    this.isAdmin = login.isAdmin;
    this.socket = login.socket;
    const [ownSettings, settings] = splitLoginSettings(login.settings);
    const client = new Client({
      pid,
      login,
      config,
      admission: catalog.admission,
      settings: new ClientSettings(ownSettings),
      wake: this.wake,
      recorder: {
        nextSequence: (): number => host.nextSequence(),
        record: (run: StatementRun): void => catalog.record(this, run, performance.now()),
      },
      tenancyFor: (tenant: Client): Tenancy => warehouse.tenancyFor(tenant, { ...login, settings }),
    });
    this.client = client;
    this.gateway = new GatewayLink(client, config, () => catalog.session(this));
    this.conversation = new Conversation(
      {
        client,
        router: new Router(catalog.admission, config, client),
        config,
        governor: new Governor(catalog.admission, client),
        gateway: this.gateway,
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
    const isBusy =
      this.conversation.working && !this.gateway.lease?.busy && !doorway.isWaiting && run?.stage !== 'queued';
    if (warehouse !== this.facts.warehouse) return isBusy && run?.resource === warehouse;
    return isBusy || transaction.isOnServer || (tenancy.lease?.busy ?? false);
  }

  start(): void {
    const { socket, client } = this;
    receive(socket, (chunk: Buffer) => {
      if (this.ended) return;
      client.input.push(chunk);
      this.idleWatch.stop();
      this.wake();
    });
    socket.on('drain', this.wake);
    // A server runs what came before a Terminate. A client that merely vanishes has its statement cancelled.
    const onGone = (): void => (client.input.endsWithTerminate ? this.wake() : this.end(undefined));
    socket.on('end', onGone).on('close', onGone);
    if (socket.destroyed || socket.readableEnded) onGone();
    this.wake();
  }

  /** Settles when the request can no longer hit a later statement. */
  async cancel(): Promise<void> {
    const { client, conversation } = this;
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

  private end(reason: SqlError | undefined): void {
    this.ending ??= new HangUp(reason);
    this.wake();
  }

  private readonly wake = (): void => {
    this.wokenAgain = true;
    if (this.awake || this.ended) return;
    this.awake = true;
    try {
      while (this.wokenAgain) {
        this.wokenAgain = false;
        if (this.ending) throw this.ending;
        this.task.next();
        if (this.client.output.isCongested) this.flush();
        else flushAtEndOfTurn(this);
      }
    } catch (error) {
      this.finish(error);
    }
    this.awake = false;
  };

  flush(): void {
    try {
      if (!this.ended) this.sendAndThrottle();
    } catch (error) {
      this.host.log.error({ err: error }, 'fault in a session');
      this.end(asSqlError(error));
    }
  }

  /** Sends what the turn has gathered, and stops reading from whichever side is ahead of the other. */
  private sendAndThrottle(): void {
    const { input, output, tenancy, transaction } = this.client;
    const server = tenancy.lease?.connection;
    const own = this.gateway.lease?.connection;
    const wasCongested = output.isCongested || server?.isCongested;
    server?.flush();
    own?.flush();
    output.flush();
    if (output.isUnheard) this.end(undefined);
    const { isCongested } = output;
    // A write that the kernel takes whole is followed by no 'drain'.
    if (wasCongested && !isCongested && !server?.isCongested) this.wake();
    server?.setPaused(isCongested);
    own?.setPaused(isCongested);
    if (input.isFull !== this.socket.isPaused()) input.isFull ? this.socket.pause() : this.socket.resume();
    if (transaction.isIdle || this.conversation.working || tenancy.lease?.busy) this.idleWatch.stop();
    else this.idleWatch.start();
  }

  private finish(cause: unknown): void {
    const { client, socket, host } = this;
    this.ended = true;
    const reason = cause instanceof HangUp ? cause.reason : asSqlError(cause);
    if (!(cause instanceof HangUp || cause instanceof SqlError)) host.log.error({ err: cause }, 'fault in a session');
    else if (reason) host.log.debug({ pid: this.pid, code: reason.sqlState }, reason.message);
    this.task.return();
    client.breaker.reset();
    this.conversation.reads.withdraw();
    const isInsideRow = [client.tenancy.lease, this.gateway.lease].some((lease) => lease?.connection.isInsideRow);
    if (reason && !isInsideRow) client.output.append(errorResponse(reason, 'FATAL'));
    client.output.flush();
    client.runs.fail(reason ?? new GatewayError('server-lost', 'the client closed its connection'));
    this.idleWatch.close();
    this.gateway.close();
    // Closing with unread input would reset the connection, and the error could be lost.
    socket.resume().end();
    socket.setTimeout(CLOSE_TIMEOUT_MS, () => socket.destroy());
    const stopped = client.tenancy.leave().then(() => client.slots.releaseAll());
    host.onLeft(this, Promise.allSettled([stopped, finished(socket, { readable: false })]));
  }
}
