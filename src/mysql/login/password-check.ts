import { LRUCache } from 'lru-cache';
import { sameSecret } from '../../accounts/digest.js';
import { isLoopback } from '../../accounts/network.js';
import type { PlainSecret } from '../../accounts/secret.js';
import { storedName } from '../../accounts/stored-name.js';
import { Trials } from '../../accounts/trials.js';
import type { Applicant } from './applicant.js';
import type { Challenger } from './challenger.js';
import { type Credentials, passwordBytes } from './credentials.js';
import type { Account } from './directory.js';
import { CACHING_SHA2, NATIVE } from './plugins.js';
import { accessDenied, Denial, insecureTransport } from './refusals.js';
import { matchesSha2Verifier } from './sha2-verifier.js';

const LIMIT = 10_000;

/** The three values of `auth.method`: each gets from a client what it takes to log in to the server. */
export class PasswordCheck {
  /** These two are to the gateway what its cache is to a server: they allow the fast path. */
  private readonly byVerifier = new LRUCache<string, PlainSecret>({ max: LIMIT });
  private readonly byUser = new LRUCache<string, PlainSecret>({ max: LIMIT });
  private readonly hashing = new Trials<boolean>();

  constructor(private readonly challenger: Challenger) {}

  /** `accounts` are those that the client matches. With none, the exchange looks like one with `usualPlugin`. */
  async catalog(applicant: Applicant, accounts: readonly Account[], usualPlugin: string): Promise<Credentials> {
    const { user, address } = applicant;
    const plugin = accounts[0]?.plugin ?? usualPlugin;
    const verifiers = accounts.flatMap((account) => (account.plugin === plugin ? account.verifiers : []));
    if (plugin === NATIVE) return this.challenger.native(applicant, verifiers);
    if (plugin !== CACHING_SHA2) throw new Denial(user, address, `auth.method=catalog cannot check ${plugin}`);
    const known = verifiers.flatMap((verifier) => this.byVerifier.get(verifier) ?? []);
    const secret = await this.challenger.sha2(applicant, known);
    for (const verifier of verifiers) if (await this.fits(secret, verifier, applicant)) return secret;
    throw accessDenied(user, address);
  }

  file(applicant: Applicant): Promise<Credentials> {
    const entry = applicant.files.users.get(storedName(applicant.user));
    if (entry?.kind === 'native') return this.challenger.native(applicant, [entry.verifier]);
    return this.challenger.plain(applicant, entry?.kind === 'plain' ? entry : undefined);
  }

  /** Only the server can tell whether the password is right. */
  async passthrough(applicant: Applicant): Promise<Credentials> {
    if (!applicant.encrypted && !isLoopback(applicant.address)) {
      throw insecureTransport('auth.method=passthrough takes a password only over TLS or from loopback');
    }
    const last = this.byUser.get(applicant.user);
    return this.challenger.sha2(applicant, last ? [last] : []);
  }

  /** The server has taken a password that `passthrough` gave. */
  accepted(user: string, credentials: Credentials): void {
    if (credentials.kind === 'plain') this.byUser.set(user, credentials);
  }

  private async fits(secret: PlainSecret, verifier: string, { isWaiting }: Applicant): Promise<boolean> {
    const known = this.byVerifier.get(verifier);
    if (known) return sameSecret(known.password, secret.password);
    const hash = (): Promise<boolean> => matchesSha2Verifier(passwordBytes(secret), verifier);
    const fits = await this.hashing.run(`${verifier}\0${secret.password}`, hash, isWaiting);
    if (fits) this.byVerifier.set(verifier, secret);
    return fits;
  }
}
