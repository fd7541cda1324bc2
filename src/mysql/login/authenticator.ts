import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { isAdmin, splitWarehouse, usualWarehouse, wrongPort } from '../../accounts/warehouse-names.js';
import type { Config, LiveConfig, WarehouseConfig } from '../../config/config.js';
import { GatewayError } from '../../errors.js';
import { deadline } from '../../wire/deadline.js';
import { BEHAVIOUR, Status } from '../protocol/codes.js';
import { MysqlError } from '../protocol/errors.js';
import type { Applicant } from './applicant.js';
import { Challenger } from './challenger.js';
import type { Identity, ServerFacts } from './client-login.js';
import { checkClientCharset, decodeName } from './collations.js';
import { connectServer, type PooledLogin } from './connect-server.js';
import type { LoginRequest } from './login-request.js';
import { accessDenied, insecureTransport } from './refusals.js';
import { ServerAccounts } from './server-accounts.js';
import { collationOf, handshakeCollation, type ServerProfile, UNKNOWN_SERVER } from './server-profile.js';
import type { Standing } from './standing.js';

/** How long a greeting waits for a server that has never answered. */
const FIRST_ANSWER_MS = 2000;
/** MariaDB's limit, which is the higher. */
const LONGEST_USER = 128;
const LONGEST_DATABASE = 64;
/** Not allowed, and unknown. */
const DATABASE_ERRORS: readonly number[] = [1044, 1049];

/** A request whose names have yet to be read. */
export type Caller = Omit<Applicant, 'warehouse' | 'user' | 'database'>;

export interface Admitted {
  readonly identity: Identity;
  /** The warehouse, if the client chose it. A change of user stays there unless it names another. */
  readonly chosen: string | undefined;
}

/** Hands each login to the accounts of its warehouse. */
export class Authenticator {
  private readonly challenger = new Challenger();
  private readonly servers = new Map<string, ServerAccounts>();

  constructor(
    private readonly config: LiveConfig,
    private readonly log: Logger,
    private readonly defaultWarehouse: (user: string) => string,
  ) {}

  configure(config: Config): void {
    for (const [name, accounts] of this.servers) {
      if (isDeepStrictEqual(accounts.backend, config.warehouses.get(name)?.backend)) continue;
      accounts.close();
      this.servers.delete(name);
    }
  }

  /** The server that a greeting describes. The client has not yet said which one it wants. */
  async usualProfile(): Promise<ServerProfile> {
    const warehouse = usualWarehouse(this.config(), this.defaultWarehouse(''), 'mysql');
    if (warehouse.backend.kind !== 'mysql') return UNKNOWN_SERVER;
    const accounts = this.accountsOf(warehouse);
    if (accounts.profile !== UNKNOWN_SERVER) return accounts.profile;
    await new Promise<void>((resolve) => {
      const timer = deadline(Math.min(FIRST_ANSWER_MS, this.config().loginTimeoutMs / 4), resolve);
      void accounts.refresh().then(() => resolve(clearTimeout(timer)));
    });
    return accounts.profile;
  }

  /** `greeted` says what the id of the caller's collation means. */
  async admit(caller: Caller, greeted: ServerProfile, chosenBefore?: string): Promise<Admitted> {
    const config = this.config();
    const { request, address } = caller;
    if (config.tls.required && !caller.encrypted) throw insecureTransport('this gateway has tls.required');
    const spoken = collationOf(greeted, request.collation);
    checkClientCharset(spoken);
    const user = decodeName(request.user, spoken);
    if (user === '' || user.length > LONGEST_USER) {
      throw accessDenied(user.slice(0, LONGEST_USER), address, request.proof.length > 1);
    }
    const { name: database, warehouse: named } = splitWarehouse(config, decodeName(request.database, spoken));
    if (database.length > LONGEST_DATABASE) {
      throw new MysqlError(1102, '42000', `Incorrect database name '${database.slice(0, 100)}'`);
    }
    const chosen = named?.name ?? chosenBefore;
    const warehouse = chosen ? this.find(chosen) : usualWarehouse(config, this.defaultWarehouse(user), 'mysql');
    const accounts = this.accountsOf(warehouse);
    const { credentials, standing, ...proof } = await accounts
      .admit({ ...caller, warehouse: warehouse.name, user, database })
      .catch((error: unknown) => rethrowWithHint(error, named ? '' : database));
    const { profile } = accounts;
    const login = { user, credentials, account: standing?.account, ...repetitionOf(request, named, profile) };
    const identity = {
      warehouse: warehouse.name,
      user,
      database,
      isAdmin: isAdmin(config, warehouse, user),
      programName: decodeName(request.programName, spoken),
      collation: request.collation,
      charset: collationOf(profile, request.collation).charset,
      server: factsFor(profile.facts, standing),
      ...proof,
      connect: connector(login, this.config),
    };
    return { identity, chosen };
  }

  named(warehouse: string): ServerAccounts {
    return this.accountsOf(this.find(warehouse));
  }

  /** Undefined if it has not been used yet. */
  inUse(warehouse: string): ServerAccounts | undefined {
    return this.servers.get(warehouse);
  }

  close(): void {
    for (const accounts of this.servers.values()) accounts.close();
  }

  private find(name: string): WarehouseConfig {
    const warehouse = this.config().warehouses.get(name);
    if (!warehouse) throw new GatewayError('no-such-object', `warehouse "${name}" has been removed`);
    return warehouse;
  }

  private accountsOf(warehouse: WarehouseConfig): ServerAccounts {
    const { name, backend } = warehouse;
    if (backend.kind !== 'mysql') throw wrongPort(this.config(), warehouse);
    const accounts =
      this.servers.get(name) ??
      new ServerAccounts(backend, this.config, this.challenger, this.log.child({ warehouse: name }));
    this.servers.set(name, accounts);
    return accounts;
  }
}

function factsFor(facts: ServerFacts, standing: Standing | undefined): ServerFacts {
  if (!standing) return facts;
  const status = (facts.status & ~Status.Autocommit) | (standing.autocommit ? Status.Autocommit : 0);
  return { ...facts, status, statusAfterReset: facts.status, sqlMode: standing.sqlMode };
}

/** What a server connection takes over from the client's own request. */
function repetitionOf(
  request: LoginRequest,
  named: WarehouseConfig | undefined,
  profile: ServerProfile,
): Omit<PooledLogin, 'user' | 'credentials' | 'account'> {
  const database = request.database.toString('latin1');
  const collation = handshakeCollation(profile, request.collation);
  return {
    sent: { user: request.user.toString('latin1'), database: named ? database.replace(/@[^@]*$/, '') : database },
    behaviour: request.capabilities & BEHAVIOUR,
    collation,
    collations: profile.collations,
    laterCollation: collation === request.collation ? undefined : collationOf(profile, request.collation),
  };
}

function rethrowWithHint(error: unknown, database: string): never {
  const at = database.lastIndexOf('@');
  if (at < 0 || !(error instanceof MysqlError) || !DATABASE_ERRORS.includes(error.code)) throw error;
  const message = `${error.message}, and there is no warehouse '${database.slice(at + 1)}'`;
  throw new MysqlError(error.code, error.sqlState, message);
}

/** A function of its own, so that the closure holds nothing else of the login. */
function connector(login: PooledLogin, config: LiveConfig): Identity['connect'] {
  return (backend) => connectServer(backend, login, config().pool.connectTimeoutMs);
}
