import type { Socket } from 'node:net';
import { readLoginFiles } from '../../accounts/login-files.js';
import type { Config } from '../../config/config.js';
import { asSqlError, GatewayError, SqlError } from '../../errors.js';
import type { TextRow } from '../../statement/plan.js';
import { deadline } from '../../wire/deadline.js';
import { ConnectionClosed } from '../../wire/exchange.js';
import { LoginListener, type LoginOptions } from '../../wire/login-listener.js';
import { Capability } from '../protocol/codes.js';
import { okPayload } from '../protocol/endings.js';
import { asMysqlError } from '../protocol/errors.js';
import { type Admitted, Authenticator } from './authenticator.js';
import { ClientChannel } from './client-channel.js';
import type { ClientLogin, Identity, PayloadChannel } from './client-login.js';
import { decodeChangeUser } from './login-request.js';
import { newNonce } from './plugins.js';
import { Denial, loginTimedOut } from './refusals.js';

export interface ListenerOptions extends LoginOptions {
  /** The connection id for a greeting. */
  readonly nextPid: () => number;
  /** For a greeting, `user` is empty. */
  readonly defaultWarehouse: (user: string) => string;
  readonly onLogin: (login: ClientLogin) => void;
}

/** What a change of user needs to know of the connection. */
interface Visit {
  readonly socket: Socket;
  readonly address: string;
  readonly encrypted: boolean;
  readonly capabilities: number;
  /** The greeting's, as a string: a small Buffer would keep a whole slab alive. */
  readonly nonce: string;
  admitted: Admitted;
}

/** Takes MySQL clients from their connect to the OK packet of their login. */
export class Listener extends LoginListener<ListenerOptions> {
  protected readonly authenticator: Authenticator;

  private constructor(options: ListenerOptions) {
    super(options);
    this.authenticator = new Authenticator(options.config, options.log, options.defaultWarehouse);
  }

  static async start(options: ListenerOptions): Promise<Listener> {
    const listener = new Listener(options);
    await listener.listen(options.config().mysqlPort);
    // Asked now, the server's version is known even if it is down when the first client comes.
    void listener.authenticator.usualProfile();
    return listener;
  }

  async prepareReload(next: Config): Promise<() => void> {
    const files = await readLoginFiles(next);
    return (): void => {
      this.files = files;
      this.followServers();
    };
  }

  followServers(): void {
    this.authenticator.configure(this.options.config());
  }

  accessChanged(warehouse: string): void {
    this.authenticator.inUse(warehouse)?.verdicts.forget();
  }

  /** The listener's own connections are in no database, so they close only when every database is meant. */
  async releaseDatabase(warehouse: string, database: string | undefined): Promise<void> {
    if (database === undefined) await this.authenticator.inUse(warehouse)?.disconnect();
  }

  /** One statement with `?` for each text parameter, as the backend URL's account, in no database. */
  async catalogQuery(warehouse: string, sql: string, parameters: readonly string[]): Promise<TextRow[]> {
    return this.authenticator.named(warehouse).queries.run(sql, parameters);
  }

  /** For a client inside this process, which takes no seat. The caller times it, and closes the socket on a refusal. */
  logInLocal(socket: Socket, address: string): Promise<ClientLogin> {
    return this.logIn(new ClientChannel(socket, undefined), address);
  }

  protected accept(socket: Socket, address: string): void {
    void this.serve(socket, address);
  }

  private async serve(socket: Socket, address: string): Promise<void> {
    const { config, onLogin } = this.options;
    const channel = new ClientChannel(socket, this.files.certificate);
    const timer = deadline(config().loginTimeoutMs, () => channel.refuse(loginTimedOut()));
    const hasRoom = this.seats.enter(socket);
    this.loggingIn.add(channel);
    try {
      if (!this.seats.seat(socket)) {
        throw new GatewayError('too-many-clients', `Too many connections (max-clients is ${config().maxClients})`);
      }
      onLogin(await this.logIn(channel, address));
    } catch (error) {
      this.report(error, address);
      if (!(error instanceof ConnectionClosed)) channel.refuse(asSqlError(error));
      else if (!channel.socket.writableEnded) channel.socket.destroy();
      if (!hasRoom) socket.destroySoon();
    } finally {
      clearTimeout(timer);
      this.loggingIn.delete(channel);
    }
  }

  private async logIn(channel: ClientChannel, address: string): Promise<ClientLogin> {
    this.checkAccepting();
    const profile = await this.authenticator.usualProfile();
    const pid = this.options.nextPid();
    const nonce = newNonce();
    const request = await channel.handshake(profile, pid, nonce);
    const { socket, encrypted } = channel;
    const isWaiting = (): boolean => socket.writable;
    const caller = { channel, address, encrypted, request, nonce, files: this.files, isWaiting };
    const admitted = await this.authenticator.admit(caller, profile);
    this.checkAccepting();
    const { identity } = admitted;
    const { capabilities } = request;
    channel.send(okPayload(identity.server.status));
    const changeUser = this.changer({ socket, address, encrypted, capabilities, nonce: nonce.toString(), admitted });
    return { socket, unread: channel.release(), address, pid, capabilities, identity, changeUser };
  }

  /** A method of its own, so that the closure holds nothing else of the login. */
  private changer(visit: Visit): ClientLogin['changeUser'] {
    return async (payload, channel): Promise<Identity> => {
      let timer: NodeJS.Timeout | undefined;
      const expired = new Promise<never>((_, reject) => {
        timer = deadline(this.options.config().loginTimeoutMs, () => reject(loginTimedOut()));
      });
      try {
        visit.admitted = await Promise.race([this.changeUser(visit, payload, channel), expired]);
        return visit.admitted.identity;
      } catch (error) {
        this.report(error, visit.address);
        throw error instanceof ConnectionClosed ? loginTimedOut() : asSqlError(error);
      } finally {
        clearTimeout(timer);
      }
    };
  }

  private async changeUser(visit: Visit, payload: Buffer, channel: PayloadChannel): Promise<Admitted> {
    this.checkAccepting();
    const { socket, address, encrypted, capabilities, admitted } = visit;
    const request = decodeChangeUser(payload, capabilities, admitted.identity.collation);
    // Clients differ in which earlier nonce they answer here, so those that can be switched get a new one.
    const nonce = capabilities & Capability.PluginAuth ? undefined : Buffer.from(visit.nonce);
    const isWaiting = (): boolean => socket.writable;
    const caller = { channel, address, encrypted, request, nonce, files: this.files, isWaiting };
    const { profile } = this.authenticator.named(admitted.identity.warehouse);
    return this.authenticator.admit(caller, profile, admitted.chosen);
  }

  private report(error: unknown, address: string): void {
    const { log } = this.options;
    if (error instanceof ConnectionClosed) log.debug({ address }, error.message);
    else if (error instanceof SqlError) {
      const reason = error instanceof Denial ? error.reason : undefined;
      log.info({ address, code: asMysqlError(error).code, reason }, `login refused: ${error.message}`);
    } else log.error({ address, err: error }, 'login failed');
  }

  private checkAccepting(): void {
    if (!this.accepting) throw new GatewayError('shutting-down', 'Server shutdown in progress');
  }
}
