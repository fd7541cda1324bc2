import type { Socket } from 'node:net';
import { embeddedPasswordOf } from '../../accounts/embedded-password.js';
import { fileWarnings } from '../../accounts/file-warnings.js';
import { type LoginFiles, readLoginFiles } from '../../accounts/login-files.js';
import { isAdmin } from '../../accounts/warehouse-names.js';
import type { Config } from '../../config/config.js';
import { asSqlError, GatewayError, SqlError } from '../../errors.js';
import { deadline } from '../../wire/deadline.js';
import { ConnectionClosed } from '../../wire/exchange.js';
import { LoginListener, type LoginOptions } from '../../wire/login-listener.js';
import { errorResponse } from '../protocol/backend.js';
import { Authenticator } from './authenticator.js';
import { ClientChannel } from './client-channel.js';
import type { ClientLogin } from './client-login.js';
import { Auth, authentication, Request } from './messages.js';
import { decodeStartup } from './startup-packet.js';

/** How long a socket past `max-clients` has to send its first packet. */
const STANDING_MS = 2000;
const CANCEL_BYTES = 16;

export interface ListenerOptions extends LoginOptions {
  readonly defaultWarehouse: (user: string) => string;
  readonly onLogin: (login: ClientLogin) => void;
  readonly onCancel: (pid: number, secret: number) => Promise<void>;
}

/** Takes PostgreSQL clients from their connect to AuthenticationOk. */
export class Listener extends LoginListener<ListenerOptions> {
  protected readonly authenticator: Authenticator;
  private password: string | undefined;

  private constructor(options: ListenerOptions) {
    super(options);
    this.authenticator = new Authenticator(options.config, options.log);
  }

  static async start(options: ListenerOptions): Promise<Listener> {
    const listener = new Listener(options);
    await listener.listen(options.config().port);
    return listener;
  }

  get embeddedPassword(): string | undefined {
    return this.password;
  }

  get certificate(): LoginFiles['certificate'] {
    return this.files.certificate;
  }

  async prepareReload(next: Config): Promise<() => void> {
    const files = await readLoginFiles(next);
    const password = await embeddedPasswordOf(next);
    return (): void => {
      this.files = files;
      this.password = password;
      this.followServers();
      for (const warning of fileWarnings(next, files)) this.options.log.warn(warning);
    };
  }

  followServers(): void {
    this.authenticator.configure(this.options.config(), this.password);
  }

  accessChanged(warehouse: string): void {
    this.authenticator.accessChanged(warehouse);
  }

  releaseDatabase(warehouse: string, database: string | undefined): Promise<void> {
    return this.authenticator.releaseDatabase(warehouse, database);
  }

  /** For a client inside this process, which takes no seat. The caller times it, and closes the socket on a refusal. */
  async logInLocal(socket: Socket, address: string): Promise<ClientLogin> {
    const channel = new ClientChannel(socket, undefined);
    return this.logIn(channel, address, await channel.firstPacket());
  }

  protected accept(socket: Socket, address: string): void {
    if (this.seats.enter(socket)) void this.serve(socket, address);
    else socket.end(errorResponse(this.tooManyClients(), 'FATAL')).destroySoon();
  }

  private async serve(socket: Socket, address: string): Promise<void> {
    const { config, log, onLogin } = this.options;
    const channel = new ClientChannel(socket, this.files.certificate);
    const expire = (): void => channel.refuse(new SqlError('57014', 'canceling authentication due to timeout'));
    const timers = [deadline(config().loginTimeoutMs, expire)];
    if (!this.seats.seat(socket)) {
      timers.push(deadline(STANDING_MS, () => this.seats.seat(socket) || channel.refuse(this.tooManyClients())));
    }
    this.loggingIn.add(channel);
    try {
      const packet = await channel.firstPacket();
      if (packet.readInt32BE(4) === Request.Cancel) {
        timers.forEach(clearTimeout);
        await this.cancel(channel.socket, packet);
      } else if (this.seats.seat(socket)) onLogin(await this.logIn(channel, address, packet));
      else throw this.tooManyClients();
    } catch (error) {
      if (error instanceof ConnectionClosed) {
        log.debug({ address }, error.message);
        if (!channel.socket.writableEnded) channel.socket.destroy();
        return;
      }
      if (error instanceof SqlError) log.info({ address, code: error.sqlState }, `login refused: ${error.message}`);
      else log.error({ address, err: error }, 'login failed');
      channel.refuse(asSqlError(error));
    } finally {
      timers.forEach(clearTimeout);
      this.loggingIn.delete(channel);
    }
  }

  /** Clients take the close as the sign that the request can no longer hit their next statement. */
  private async cancel(socket: Socket, packet: Buffer): Promise<void> {
    socket.allowHalfOpen = true;
    try {
      if (packet.length === CANCEL_BYTES) await this.options.onCancel(packet.readInt32BE(8), packet.readInt32BE(12));
    } finally {
      socket.destroySoon();
    }
  }

  private async logIn(channel: ClientChannel, address: string, packet: Buffer): Promise<ClientLogin> {
    this.checkAccepting();
    const config = this.options.config();
    const startup = decodeStartup(packet, config, this.options.defaultWarehouse);
    if (config.tls.required && !channel.encrypted) {
      throw new SqlError('28000', 'this gateway requires TLS (tls.required)', {
        hint: 'Connect with sslmode=require.',
      });
    }
    if (startup.negotiation) channel.send(startup.negotiation);
    const admission = await this.authenticator.admit({ channel, address, startup, files: this.files });
    this.checkAccepting();
    channel.send(authentication(Auth.Ok));
    const { user, database, warehouse, settings } = startup;
    return {
      socket: channel.socket,
      unread: channel.release(),
      address,
      warehouse: warehouse.name,
      user,
      database,
      isAdmin: isAdmin(config, warehouse, user),
      settings,
      ...admission,
    };
  }

  private checkAccepting(): void {
    if (!this.accepting) throw new SqlError('57P03', 'the database system is shutting down');
  }

  private tooManyClients(): GatewayError {
    const { maxClients } = this.options.config();
    return new GatewayError('too-many-clients', `sorry, too many clients already (max-clients is ${maxClients})`);
  }
}
