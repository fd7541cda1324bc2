import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { digestOf } from '../../accounts/digest.js';
import { EMBEDDED_DATABASE, EMBEDDED_USER } from '../../accounts/embedded-password.js';
import { plainSecret, type Secret } from '../../accounts/secret.js';
import type { Config, LiveConfig, PostgresBackend, TrinoBackend } from '../../config/config.js';
import { noSuchDatabase } from './account-facts.js';
import { type Admission, type Applicant, checkHostRules, checkPassword, listedSecret } from './applicant.js';
import { Challenger } from './challenger.js';
import { ServerAccounts } from './server-accounts.js';

/** Hands each login to the accounts of its warehouse. */
export class Authenticator {
  private readonly challenger = new Challenger();
  private readonly servers = new Map<string, ServerAccounts>();
  private embeddedSecret: Secret | undefined;

  constructor(
    private readonly config: LiveConfig,
    private readonly log: Logger,
  ) {}

  configure(config: Config, embeddedPassword: string | undefined): void {
    this.embeddedSecret = embeddedPassword === undefined ? undefined : plainSecret(embeddedPassword);
    for (const [name, accounts] of this.servers) {
      if (isDeepStrictEqual(accounts.backend, config.warehouses.get(name)?.backend)) continue;
      accounts.lookup.close();
      this.servers.delete(name);
    }
  }

  admit(applicant: Applicant): Promise<Admission> {
    const { name, backend } = applicant.startup.warehouse;
    if (backend.kind === 'trino') return this.admitToTrino(applicant, backend);
    return backend.kind === 'postgres'
      ? this.accountsOf(name, backend).admit(applicant)
      : this.admitEmbedded(applicant);
  }

  accessChanged(warehouse: string): void {
    this.servers.get(warehouse)?.forgetRecentLogins();
  }

  async releaseDatabase(warehouse: string, database: string | undefined): Promise<void> {
    const target = this.config().warehouses.get(warehouse)?.backend;
    if (target?.kind !== 'postgres') return;
    // Several warehouses may be one server.
    for (const { backend, lookup } of this.servers.values()) {
      const sameServer = backend.host === target.host && backend.port === target.port;
      if (sameServer && backend.database === (database ?? backend.database)) await lookup.disconnect();
    }
  }

  close(): void {
    for (const accounts of this.servers.values()) accounts.lookup.close();
  }

  private accountsOf(warehouse: string, backend: PostgresBackend): ServerAccounts {
    const accounts =
      this.servers.get(warehouse) ??
      new ServerAccounts(backend, this.config, this.challenger, this.log.child({ warehouse }));
    this.servers.set(warehouse, accounts);
    return accounts;
  }

  /** Trino is not asked, so a login works while it is down. */
  private async admitToTrino(applicant: Applicant, backend: TrinoBackend): Promise<Admission> {
    const { user } = applicant.startup;
    let secret = listedSecret(applicant);
    if (user === backend.user)
      secret = backend.password ? plainSecret(backend.password) : (secret ?? this.embeddedSecret);
    await checkPassword(this.challenger, applicant, secret, checkHostRules(applicant, []));
    return { fingerprint: digestOf([user, secret]), connect: undefined };
  }

  private async admitEmbedded(applicant: Applicant): Promise<Admission> {
    const { user, database } = applicant.startup;
    const secret = user === EMBEDDED_USER ? this.embeddedSecret : listedSecret(applicant);
    await checkPassword(this.challenger, applicant, secret, checkHostRules(applicant, []));
    if (database !== EMBEDDED_DATABASE) {
      throw noSuchDatabase(database, `The database of an embedded warehouse is named "${EMBEDDED_DATABASE}".`);
    }
    return { fingerprint: digestOf([user, secret]), connect: undefined };
  }
}
