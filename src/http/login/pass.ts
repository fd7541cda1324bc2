import { setTimeout as delay } from 'node:timers/promises';
import { isAdmin as isListedAdmin } from '../../accounts/warehouse-names.js';
import type { Config } from '../../config/config.js';
import type { Gateway } from '../../gateway/gateway.js';
import { type Account, type Credentials, type Origin, verify } from '../connection/connect.js';
import { isUndecided } from './refusals.js';

/** The console must work while its server is silent, since that is when it is needed. */
const PATIENCE_MS = 1000;

interface Check {
  readonly origin: Origin;
  readonly config: Config;
  readonly startedAt: number;
  /** Settles at the verdict, or when patience ends. */
  readonly awaited: Promise<unknown>;
  isOver: boolean;
}

/** A login that has succeeded. It stays valid for as long as repeating it gives the same account with the same rights. */
export class Pass {
  readonly issuedAt: number = Date.now();
  /** Why it is no longer valid. */
  revocation: string | undefined;
  private check: Check;

  constructor(
    private readonly gateway: Gateway,
    readonly credentials: Credentials,
    public account: Account,
    origin: Origin,
  ) {
    this.check = {
      origin,
      config: gateway.config(),
      startedAt: performance.now(),
      awaited: Promise.resolve(),
      isOver: true,
    };
  }

  get expiresAt(): number {
    return this.issuedAt + this.gateway.config().http.sessionTimeoutMs;
  }

  /** Repeats the login, unless that was done within `maxAgeMs` from the same place and under the same configuration. */
  async isValid(origin: Origin, maxAgeMs: number): Promise<boolean> {
    if (Date.now() >= this.expiresAt) this.revocation ??= 'it has expired';
    if (this.revocation !== undefined) return false;
    const { check } = this;
    const config = this.gateway.config();
    const isAlike =
      check.config === config && check.origin.address === origin.address && check.origin.encrypted === origin.encrypted;
    if (!isAlike || (check.isOver && performance.now() - check.startedAt >= maxAgeMs)) {
      const verdict = this.repeat(origin).then(() => {
        next.isOver = true;
      });
      // Host rules and a reload's new admins are judged even without a server, so those verdicts are worth the wait.
      const awaited = isAlike ? Promise.race([verdict, delay(PATIENCE_MS, undefined, { ref: false })]) : verdict;
      const next: Check = { origin, config, startedAt: performance.now(), awaited, isOver: false };
      this.check = next;
    }
    await this.check.awaited;
    return this.revocation === undefined;
  }

  private async repeat(origin: Origin): Promise<void> {
    const { gateway } = this;
    const { fingerprint, isAdmin, warehouse, user } = this.account;
    try {
      const now = await verify(gateway, this.credentials, origin);
      const hasChanged = now.isAdmin !== isAdmin || (fingerprint && now.fingerprint && now.fingerprint !== fingerprint);
      if (hasChanged) this.revocation ??= "the account's password or rights have changed";
      else this.account = { ...now, fingerprint: now.fingerprint ?? fingerprint };
    } catch (error) {
      const config = gateway.config();
      const settings = config.warehouses.get(warehouse);
      if (!isUndecided(error)) this.revocation ??= (error as Error).message;
      else if (!settings || isListedAdmin(config, settings, user) !== isAdmin) {
        this.revocation ??= "the account's rights have changed";
      }
    }
  }
}
