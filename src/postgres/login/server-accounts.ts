import type { Logger } from 'pino';
import { AccountLookup } from '../../accounts/account-lookup.js';
import { digestOf, sameSecret } from '../../accounts/digest.js';
import type { HbaMethod } from '../../accounts/hba-rules.js';
import { isLoopback } from '../../accounts/network.js';
import { type PlainSecret, parseSecret, plainSecret, type Secret } from '../../accounts/secret.js';
import { SetupFaults } from '../../accounts/setup-faults.js';
import { Trials } from '../../accounts/trials.js';
import type { LiveConfig, PostgresBackend } from '../../config/config.js';
import { accountsOf } from '../../config/server-address.js';
import { asSqlError, SqlError } from '../../errors.js';
import { type AccountFacts, checkAccess, noSuchDatabase } from './account-facts.js';
import {
  type Admission,
  type Applicant,
  checkHostRules,
  checkPassword,
  listedSecret,
  wrongPassword,
} from './applicant.js';
import { CatalogConnection } from './catalog-connection.js';
import { askPassword, type Challenger } from './challenger.js';
import { connectServer } from './connect-server.js';
import { RecentLogins } from './recent-logins.js';
import type { Credentials, ServerLogin } from './server-authentication.js';
import { tryPassword } from './try-password.js';
import { connectWatched } from './watched-connection.js';

/** Unreachable, shutting down, crashed, starting. */
const SERVER_DOWN: readonly string[] = ['08001', '57P01', '57P02', '57P03'];
const SERVER_FULL = '53300';
const AUTHORIZATION_CLASS = '28';

/** Checks the logins of one PostgreSQL warehouse. */
export class ServerAccounts {
  readonly lookup: AccountLookup<AccountFacts>;
  private readonly trials = new Trials<void>();
  private readonly ownPassword: PlainSecret | undefined;
  private recent = new RecentLogins();
  private readonly faults: SetupFaults;

  constructor(
    readonly backend: PostgresBackend,
    private readonly config: LiveConfig,
    private readonly challenger: Challenger,
    log: Logger,
  ) {
    this.faults = new SetupFaults(log);
    this.lookup = new AccountLookup(backend, config, (timeoutMs) => CatalogConnection.open(backend, timeoutMs));
    this.ownPassword = backend.password ? plainSecret(backend.password) : undefined;
  }

  /** Logins under way keep the old store, so that they cannot bring back what has just been revoked. */
  forgetRecentLogins(): void {
    this.recent = new RecentLogins();
  }

  async admit(applicant: Applicant): Promise<Admission> {
    const { startup } = applicant;
    const { recent } = this;
    const facts = await this.lookup.find(startup).catch(asSqlError);
    if (facts instanceof SqlError) return this.admitWithoutServer(applicant, facts);
    recent.update(startup, facts);
    const rule = checkHostRules(applicant, facts.role?.memberOf ?? []);
    const { method } = this.config().auth;
    if (method === 'catalog' && !facts.verifiersVisible) {
      // The next login finds out whether the right has been granted since.
      void this.lookup.disconnect();
      throw this.complain(
        "the backend URL's account may not read pg_authid, so auth.method must be passthrough or file",
      );
    }
    this.faults.clear();
    const credentials =
      method === 'passthrough' ? await this.tryOnServer(applicant) : await this.verify(applicant, facts, rule);
    checkAccess(facts, startup);
    recent.add(startup, { facts, passwordDigest: method === 'passthrough' ? digestOf(credentials) : undefined });
    return this.admission(applicant, facts, credentials);
  }

  private async admitWithoutServer(applicant: Applicant, failure: SqlError): Promise<Admission> {
    const { startup } = applicant;
    const isDown = SERVER_DOWN.includes(failure.sqlState);
    const known = isDown ? this.recent.find(startup) : undefined;
    const rule = checkHostRules(applicant, known?.facts.role?.memberOf);
    if (!isDown && failure.sqlState !== SERVER_FULL) {
      throw this.complain(`the server refused the backend URL's account (SQLSTATE ${failure.sqlState})`, failure);
    }
    const { method } = this.config().auth;
    if (known && method !== 'passthrough') {
      return this.admission(applicant, known.facts, await this.verify(applicant, known.facts, rule));
    }
    if (known?.passwordDigest) {
      const password = await askInClear(applicant);
      if (!sameSecret(digestOf(password), known.passwordDigest)) throw wrongPassword(startup.user);
      return this.admission(applicant, known.facts, password);
    }
    const listed = method === 'file' ? listedSecret(applicant) : undefined;
    const secret = startup.user === this.backend.user ? (listed ?? this.ownPassword) : undefined;
    if (!secret) throw failure;
    return this.admission(applicant, undefined, await checkPassword(this.challenger, applicant, secret, rule));
  }

  private verify(applicant: Applicant, facts: AccountFacts, rule: HbaMethod | undefined): Promise<Credentials> {
    return checkPassword(this.challenger, applicant, this.secretOf(applicant, facts), rule);
  }

  private secretOf(applicant: Applicant, { role, verifiersVisible }: AccountFacts): Secret | undefined {
    if (!role || role.expired || (verifiersVisible && role.verifier === null)) return undefined;
    return this.config().auth.method === 'file' ? listedSecret(applicant) : parseSecret(role.verifier ?? '');
  }

  private async tryOnServer(applicant: Applicant): Promise<Credentials> {
    const { user, database } = applicant.startup;
    const credentials = await askInClear(applicant);
    if (credentials.password === '') throw wrongPassword(user);
    const stillWanted = (): boolean => applicant.channel.socket.writable;
    const login = { user, database, credentials };
    const attempt = (): Promise<void> => tryPassword(this.backend, login, this.config().pool.connectTimeoutMs);
    await this.trials.run(JSON.stringify(login), attempt, stillWanted).catch((error: unknown) => {
      const sqlState = error instanceof SqlError ? error.sqlState : undefined;
      if (sqlState?.startsWith(AUTHORIZATION_CLASS)) this.recent.forgetPassword(user, digestOf(credentials));
      throw sqlState === '3D000' ? noSuchDatabase(database) : error;
    });
    return credentials;
  }

  private admission({ startup }: Applicant, facts: AccountFacts | undefined, credentials: Credentials): Admission {
    const { user, database } = startup;
    const versions = [facts?.role?.verifier, facts?.role?.version, facts?.database?.version];
    return {
      fingerprint: digestOf([accountsOf(this.backend), user, versions, credentials]),
      isUnconfirmed: facts === undefined,
      connect: connector({ user, database, credentials }, this.config),
    };
  }

  private complain(problem: string, cause?: SqlError): SqlError {
    return new SqlError('28000', this.faults.report(problem, cause));
  }
}

function askInClear({ channel, address }: Applicant): Promise<PlainSecret> {
  if (channel.encrypted || isLoopback(address)) return askPassword(channel);
  throw new SqlError('28000', 'auth.method=passthrough takes a password only over TLS or from loopback', {
    hint: 'Connect with sslmode=require. The gateway needs tls.cert-file and tls.key-file for it.',
  });
}

/** A function of its own, so that the closure holds nothing else of the login. */
function connector(login: ServerLogin, config: LiveConfig): Admission['connect'] {
  const connect = config().cluster.redisUrl === undefined ? connectServer : connectWatched;
  return (backend) => connect(backend, login, config().pool.connectTimeoutMs);
}
