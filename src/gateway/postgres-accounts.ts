import { Account, type AccountHome, type Proof } from '../postgres/server/account.js';

/** The pools of one warehouse: one for each kind of use, user and database that has lately had any. */
export class PostgresAccounts {
  private readonly accounts = new Map<string, Account>();

  all(): Iterable<Account> {
    return this.accounts.values();
  }

  of(home: AccountHome, { user, database, proof }: { user: string; database: string; proof: Proof }): Account {
    const key = `${home.resource}\0${user}\0${database}`;
    const account = this.accounts.get(key) ?? new Account(home, user, database, proof);
    this.accounts.set(key, account);
    account.accept(proof);
    return account;
  }

  sweep(now: number): void {
    for (const [key, { pool, clients }] of this.accounts) {
      pool.sweep(now);
      if (clients > 0 || pool.size > 0 || pool.waiters.size > 0) continue;
      pool.close();
      this.accounts.delete(key);
    }
  }
}
