import type { Logger } from 'pino';
import { AccountLookup } from '../../accounts/account-lookup.js';
import { isLoopback } from '../../accounts/network.js';
import { plainSecret } from '../../accounts/secret.js';
import { SetupFaults } from '../../accounts/setup-faults.js';
import type { LiveConfig, MysqlBackend } from '../../config/config.js';
import { asSqlError, SqlError } from '../../errors.js';
import { asMysqlError, MysqlError } from '../protocol/errors.js';
import { type Applicant, checkHostRules } from './applicant.js';
import { CatalogConnection, type Findings } from './catalog-connection.js';
import type { Challenger } from './challenger.js';
import type { Credentials } from './credentials.js';
import type { AccountName } from './directory.js';
import { bestAccounts } from './host-match.js';
import { HostNames } from './host-names.js';
import { OwnQueries } from './own-queries.js';
import { PasswordCheck } from './password-check.js';
import { CACHING_SHA2, NATIVE } from './plugins.js';
import { ACCESS_DENIED, accessDenied, Denial, isFull } from './refusals.js';
import { type ServerProfile, UNKNOWN_SERVER } from './server-profile.js';
import { usesUnixSocket } from './server-transport.js';
import { isDown, ServerVerdicts } from './server-verdicts.js';
import { type Standing, sameAccount, showAccount } from './standing.js';

/** What a warehouse grants to a client that has proved who it is. */
export interface Admission {
  readonly credentials: Credentials;
  /** Undefined if the server has never answered. */
  readonly standing: Standing | undefined;
  readonly fingerprint: string;
  readonly isUnconfirmed?: boolean;
}

/** Checks the logins of one MySQL warehouse. */
export class ServerAccounts {
  profile: ServerProfile = UNKNOWN_SERVER;
  readonly queries: OwnQueries;
  readonly verdicts: ServerVerdicts;
  private readonly lookup: AccountLookup<Findings>;
  private readonly passwords: PasswordCheck;
  private readonly hostNames: HostNames;
  private readonly faults: SetupFaults;

  constructor(
    readonly backend: MysqlBackend,
    private readonly config: LiveConfig,
    private readonly challenger: Challenger,
    log: Logger,
  ) {
    this.faults = new SetupFaults(log);
    this.queries = new OwnQueries(backend, config);
    this.verdicts = new ServerVerdicts(backend, config);
    this.lookup = new AccountLookup(backend, config, (timeoutMs) => CatalogConnection.open(backend, timeoutMs));
    this.passwords = new PasswordCheck(challenger);
    this.hostNames = new HostNames(backend);
  }

  /** Brings `profile` up to date. It never rejects. */
  async refresh(database = ''): Promise<Findings | SqlError> {
    const found = await this.lookup.find({ user: '', database }).catch(asSqlError);
    if (!(found instanceof SqlError)) this.profile = found.profile;
    return found;
  }

  async admit(applicant: Applicant): Promise<Admission> {
    const found = await this.refresh(applicant.database);
    const { profile } = this;
    checkHostRules(applicant, profile.directory?.rolesOf(applicant.user));
    if (found instanceof SqlError) return this.admitWithoutServer(applicant, profile, found);
    const { method } = this.config().auth;
    if (method === 'catalog' && !profile.directory) {
      // The next login finds out whether the right has been granted since.
      void this.lookup.disconnect();
      throw this.complain("the backend URL's account lacks SELECT ON mysql.*, which auth.method=catalog needs");
    }
    this.faults.clear();
    const credentials = await this.askPassword(applicant, profile);
    const { standing, fingerprint } = await this.verdicts.ask(applicant, credentials, found);
    await this.checkStanding(applicant, standing, profile);
    if (method === 'passthrough') this.passwords.accepted(applicant.user, credentials);
    return { credentials, standing, fingerprint };
  }

  /** The connections open again when they are next needed. */
  async disconnect(): Promise<void> {
    await Promise.all([this.lookup.disconnect(), this.queries.disconnect()]);
  }

  close(): void {
    this.lookup.close();
    this.queries.close();
  }

  private async admitWithoutServer(
    applicant: Applicant,
    profile: ServerProfile,
    failure: SqlError,
  ): Promise<Admission> {
    const { user, address } = applicant;
    if (!isDown(failure) && !isFull(failure)) {
      throw this.complain(`the server refused the backend URL's account (${asMysqlError(failure).code})`, failure);
    }
    if (isDown(failure) && this.verdicts.remembered(applicant, profile)) {
      const credentials = await this.askPassword(applicant, profile);
      const known = this.verdicts.rememberedWith(applicant, credentials, profile);
      if (!known) throw accessDenied(user, address);
      await this.checkStanding(applicant, known.standing, profile);
      return { credentials, standing: known.standing, fingerprint: known.fingerprint };
    }
    const { password } = this.backend;
    const standing = profile.ownStanding;
    // Until the server has answered, nothing is known of the hosts that its account is for.
    if (user !== this.backend.user || !password || !(standing || isLoopback(address))) throw failure;
    const credentials = await this.challenger.plain(applicant, plainSecret(password));
    if (standing) await this.checkStanding(applicant, standing, profile);
    const fingerprint = this.verdicts.fingerprint(standing, credentials, profile);
    return { credentials, standing, fingerprint, isUnconfirmed: true };
  }

  private async askPassword(applicant: Applicant, profile: ServerProfile): Promise<Credentials> {
    const { user, address } = applicant;
    const { method } = this.config().auth;
    const matching = await this.matching(applicant, profile.directory?.candidates(user) ?? [], profile);
    const accounts = matching.filter((account) => account.user !== '');
    if (method === 'catalog') {
      const usualPlugin = profile.greeting.plugin === CACHING_SHA2 ? CACHING_SHA2 : NATIVE;
      return this.passwords.catalog(applicant, accounts, usualPlugin);
    }
    const credentials = await this.passwords[method](applicant);
    if (profile.directory && accounts.length === 0) throw new Denial(user, address, 'no account matches its address');
    return credentials;
  }

  /** The server has judged the gateway's connection. These are the rules that it would have put to the client's. */
  private async checkStanding(applicant: Applicant, standing: Standing, profile: ServerProfile): Promise<void> {
    const { user, address, encrypted } = applicant;
    const { account } = standing;
    const deny = (reason: string): Denial => new Denial(user, address, `${showAccount(account)} ${reason}`);
    const matching = await this.matching(applicant, profile.directory?.candidates(user) ?? [account], profile);
    if (account.user !== user || !matching.some((each) => sameAccount(each, account))) {
      throw deny("is the account that the server gives the gateway, but not the one for the client's address");
    }
    if (standing.requiresTls && !encrypted) throw deny('requires TLS');
    if (standing.trustsSocket && usesUnixSocket(this.backend) && this.config().auth.method !== 'catalog') {
      throw deny("logs in by the gateway's system user, so the server checks no password");
    }
    if (standing.databaseError) throw standing.databaseError;
  }

  private async matching<Each extends AccountName>(
    { address }: Applicant,
    accounts: readonly Each[],
    { resolvesNames, facts }: ServerProfile,
  ): Promise<Each[]> {
    return bestAccounts(accounts, await this.hostNames.of(address, accounts, resolvesNames), facts.isMariaDb);
  }

  private complain(problem: string, cause?: SqlError): SqlError {
    return new MysqlError(ACCESS_DENIED, '28000', this.faults.report(problem, cause));
  }
}
