import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import type { Logger } from 'pino';
import type { LoginFiles } from '../accounts/login-files.js';
import { plainAddress } from '../accounts/network.js';
import type { Config, LiveConfig } from '../config/config.js';
import { ignoreError } from './exchange.js';
import { Seats } from './seats.js';

const BACKLOG = 8192;
const KEEP_ALIVE_MS = 60_000;

export interface LoginOptions {
  readonly config: LiveConfig;
  readonly log: Logger;
  /** Shared with the other listener, so that `max-clients` counts the clients of both. */
  readonly seats?: Seats;
}

/** The port of one protocol, and the clients on it that have not logged in yet. */
export abstract class LoginListener<Options extends LoginOptions> {
  port = 0;
  protected readonly seats: Seats;
  protected readonly loggingIn = new Set<{ readonly socket: Socket }>();
  protected files: LoginFiles = { users: new Map(), hba: [], certificate: undefined };
  protected accepting = true;
  protected abstract readonly authenticator: { close(): void };
  private readonly server = createServer({ noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS });

  protected constructor(protected readonly options: Options) {
    this.seats = options.seats ?? new Seats(() => options.config().maxClients);
    this.server.on('connection', (socket) => {
      socket.on('error', ignoreError);
      if (socket.remoteAddress === undefined) socket.destroy();
      else this.accept(socket, plainAddress(socket.remoteAddress));
    });
  }

  /** Reads the files that `next` names. Nothing changes until the returned function is called. */
  abstract prepareReload(next: Config): Promise<() => void>;

  /** Checks later logins on the servers that the configuration has now. */
  abstract followServers(): void;

  protected abstract accept(socket: Socket, address: string): void;

  /** Refuses logins. The port stays open, so that the remaining clients can still cancel. */
  stopAccepting(): void {
    this.accepting = false;
  }

  /** Clients that have logged in are their session's to close. */
  async close(): Promise<void> {
    this.stopAccepting();
    this.server.close();
    for (const { socket } of this.loggingIn) socket.destroy();
    this.authenticator.close();
  }

  protected async listen(port: number): Promise<void> {
    const { config, log } = this.options;
    const apply = await this.prepareReload(config());
    await once(this.server.listen({ host: config().host, port, backlog: BACKLOG }), 'listening');
    this.server.on('error', (error) => log.error({ err: error }, 'cannot accept a client'));
    this.port = (this.server.address() as AddressInfo).port;
    apply();
  }
}
