import type { EngineValues } from '../../config/engine-values.js';
import { memoryCeilingOf } from '../../config/session-properties.js';
import type { SqlText, StatementShape } from '../../statement/shape.js';
import { detailsOf } from '../dialect/statement.js';
import { Status } from '../protocol/codes.js';
import type { Account } from '../server/account.js';
import { CAPPED, isWithin, settingsFor, sizeText, supply, TEMP_FILE_LIMIT } from '../server/engine-settings.js';
import { type Lease, Show } from '../server/lease.js';
import { runOwn } from '../server/own-statements.js';
import { resupply } from '../server/session-setup.js';
import { Settings } from '../server/settings.js';
import type { Client } from './client.js';
import { controlsTransaction } from './transaction.js';

/** These take no snapshot. A query of ours before one would fix the transaction's too early. */
const BEFORE_A_SNAPSHOT = /^(?:SET|RESET|SHOW|LOCK|FETCH|MOVE|LISTEN|UNLISTEN|NOTIFY|CHECKPOINT)\b/;
const SUPPLIABLE = /(?:from|join)_collapse_limit|max_parallel_workers(?:_per_gather)?|work_mem|temp_file_limit/i;
const EACH_SUPPLIABLE = new RegExp(SUPPLIABLE, 'gi');
const NO_VALUES: EngineValues = {};

/** What one transaction has done to the supplied settings. */
interface Changes {
  /** The gateway has set these until its end. */
  readonly local: Set<string>;
  /** The client may have. */
  readonly claimed: Set<string>;
  /** As `Settings.planKey`, for the statement that was sent last. */
  planKey: string | undefined;
}

/**
 * Adds the settings that engine properties ask for to a client's own. They are part of a connection's set-up, so a
 * connection that has them costs nothing. Within a transaction they change until its end, in the statement's write.
 */
export class SuppliedSettings {
  private memo: { own: Settings; values: EngineValues; facts: unknown; merged: Settings } | undefined;
  private changes: Changes | undefined = undefined;
  /** Those that the gateway set in the transaction that ended last. */
  private wereLocal: ReadonlySet<string> | undefined = undefined;
  private hasSnapshot = false;
  /** The transaction has called `set_config`, whose text need not name what it sets. */
  private maySetUnnamed = false;
  private wasTold = false;

  constructor(
    private readonly client: Client,
    private readonly account: Account,
  ) {}

  /** What the statement in hand runs under. It is `own` itself if nothing is supplied. */
  over(own: Settings): Settings {
    const values = this.values();
    if (values === NO_VALUES) return own;
    const { memo } = this;
    const { facts } = this.account;
    if (memo?.own === own && memo.values === values && memo.facts === facts) return memo.merged;
    this.memo = { own, values, facts, merged: this.merge(own, values) };
    return this.memo.merged;
  }

  /** Call before a text is sent. `mayHaveReset`: a RESET or stored code may have changed any setting in the transaction. */
  adjust(lease: Lease, own: Settings, text: SqlText, mayHaveReset: boolean): void {
    const { transaction } = this.client;
    const { statements } = text.shape;
    const wanted = this.over(own);
    const present = lease.connection.settings;
    const differs = wanted.suppliedKey !== present.suppliedKey;
    const { isIdle } = transaction;
    const isStale = differs || lease.connection.planKey !== wanted.planKey;
    const mayDiffer = mayHaveReset || this.maySetUnnamed;
    // From version 18 on, a Query that directly follows an Execute of ours would be left uncommitted.
    if (isIdle && isStale && statements.some(mindsSettings)) resupply(lease, wanted);
    else if (!isIdle && (isStale || this.changes || (mayDiffer && wanted !== own)) && this.mayPrecede(statements[0])) {
      this.changeLocally(lease, wanted);
    }
    for (const statement of statements) {
      this.hasSnapshot = !controlsTransaction(statement) && (this.hasSnapshot || takesSnapshot(statement));
      if (detailsOf(statement).maySetSettings) {
        this.claim(text.bytes.toString('latin1'));
        this.maySetUnnamed ||= statement.commandTag !== 'SET';
      }
      if (statement.action.kind === 'reset-all') this.claim([...own.values.keys()].join());
    }
  }

  endTransaction(lease: Lease): void {
    const { connection } = lease;
    // What was planned under a transaction's settings must not serve the session's.
    if (this.changes?.planKey !== undefined) connection.planKey = undefined;
    this.wereLocal = this.changes?.local;
    this.forget();
  }

  /** Call before all settings are read back. After a RESET and then a local value, a server lists the default as set. */
  unlistDefaults(lease: Lease): void {
    for (const name of this.wereLocal ?? [])
      supply(lease, { name, value: undefined, onlyAtDefault: true }, Show.Nothing);
  }

  forget(): void {
    this.changes = undefined;
    this.hasSnapshot = this.maySetUnnamed = false;
  }

  private values(): EngineValues {
    return this.client.engineScope.forServer(this.client.facts, SUPPLIABLE) ?? NO_VALUES;
  }

  private merge(own: Settings, values: EngineValues): Settings {
    const supplied = settingsFor(values, this.account.facts);
    const ceiling = memoryCeilingOf(values);
    if (ceiling < Infinity && own.values.has('work_mem')) supplied.set('work_mem', sizeText(ceiling));
    if (this.account.facts?.mayLimitSpill === false && supplied.delete(TEMP_FILE_LIMIT)) this.tellOnce();
    for (const [name, value] of supplied) {
      const chosen = own.values.get(name);
      if (chosen !== undefined && (!CAPPED.has(name) || isWithin(chosen, value))) supplied.delete(name);
    }
    return supplied.size === 0 ? own : new Settings(new Map([...own.values, ...supplied]), supplied);
  }

  private tellOnce(): void {
    if (this.wasTold) return;
    this.wasTold = true;
    this.client.notify(whySpillIsFree(this.account.user));
  }

  /** VACUUM and the like refuse to follow anything, so outside a transaction block only a query is preceded. */
  private mayPrecede(first: StatementShape | undefined): boolean {
    const { transaction } = this.client;
    if (!first || transaction.isAborted || controlsTransaction(first)) return false;
    if (first.governedAs || first.action.kind === 'explain') return takesSnapshot(first) || this.hasSnapshot;
    if (first.commandTag === 'SHOW') return this.hasSnapshot;
    return takesSnapshot(first) && (transaction.status !== Status.Idle || first.action.kind === 'execute');
  }

  /** All of them go every time, since only the server knows what a rollback to a savepoint has undone. */
  private changeLocally(lease: Lease, wanted: Settings): void {
    const present = lease.connection.settings;
    const ceiling = memoryCeilingOf(this.values());
    const names = new Set([...present.supplied.keys(), ...wanted.supplied.keys(), ...(this.changes?.local ?? [])]);
    const planKey = this.changes?.planKey ?? lease.connection.planKey;
    if (names.size === 0 && ceiling === Infinity && planKey === wanted.planKey) return;
    const changes = this.changesSoFar();
    for (const name of names) {
      const cap = CAPPED.has(name) ? wanted.supplied.get(name) : undefined;
      const onlyLowers = changes.claimed.has(name);
      if (onlyLowers && cap === undefined) continue;
      changes.local.add(name);
      supply(lease, { name, value: wanted.values.get(name), isLocal: true, onlyLowers }, Show.ErrorsOnly);
    }
    if (changes.claimed.has('work_mem') && ceiling < Infinity && !wanted.supplied.has('work_mem')) {
      supply(lease, { name: 'work_mem', value: sizeText(ceiling), isLocal: true, onlyLowers: true }, Show.ErrorsOnly);
    }
    if (planKey === wanted.planKey) return;
    changes.planKey = wanted.planKey;
    runOwn(lease, { sql: 'DISCARD PLANS', amidClient: true }, Show.ErrorsOnly);
  }

  /** A SET LOCAL or a `set_config` is reported nowhere, so a name anywhere in such a text counts. */
  private claim(text: string): void {
    for (const [name] of text.matchAll(EACH_SUPPLIABLE)) this.changesSoFar().claimed.add(name.toLowerCase());
  }

  private changesSoFar(): Changes {
    this.changes ??= { local: new Set(), claimed: new Set(), planKey: undefined };
    return this.changes;
  }
}

function whySpillIsFree(user: string): string {
  const cure = `GRANT SET ON PARAMETER ${TEMP_FILE_LIMIT} allows it`;
  return `spill is not limited or switched off, because role "${user}" may not set ${TEMP_FILE_LIMIT}; ${cure}`;
}

function takesSnapshot({ commandTag }: StatementShape): boolean {
  return !BEFORE_A_SNAPSHOT.test(commandTag);
}

/** BEGIN and FETCH leave the connection as it is, or a session that keeps one would change it back and forth. */
function mindsSettings(statement: StatementShape): boolean {
  return /^S(?:HOW|ET)$/.test(statement.commandTag) || (takesSnapshot(statement) && !controlsTransaction(statement));
}
