import type { Plan } from '../../statement/plan.js';
import type { Account } from '../server/account.js';
import type { ServerConnection } from '../server/server-connection.js';
import type { LiftedSql } from './lifting.js';
import { Payoff } from './payoff.js';

/** A statement as one connection has prepared it. */
export interface Copy {
  readonly name: string;
  runs: number;
  /** The names that its guards had then. One that was prepared later says nothing of what came before. */
  readonly guardNames: readonly string[];
}

/** One variant of a shape, for one account and set of settings. */
export class Entry {
  readonly payoff = new Payoff();
  readonly copies = new WeakMap<ServerConnection, Copy>();
  /** Made when it is first prepared. */
  sql: LiftedSql | undefined = undefined;
  guards: readonly string[] | undefined = undefined;
  /** A client could tell it from its text. */
  isUnfit = false;
  runs = 0;
  usedAt = 0;

  /** `plan` is replaced when the catalog changes, which may give the statement's names another meaning. */
  constructor(
    readonly key: string,
    readonly account: Account,
    public plan: Plan,
  ) {}
}
