import type { RelayReason } from '../../catalog/plan-cache-activity.js';
import type { Task } from '../../routing/task.js';
import type { CatalogScope, Plan } from '../../statement/plan.js';
import type { StatementShape } from '../../statement/shape.js';
import { Status } from '../protocol/codes.js';
import type { Account } from '../server/account.js';
import type { Lease } from '../server/lease.js';
import type { Client } from '../session/client.js';
import type { Progress } from '../session/progress.js';
import type { Step } from '../session/step.js';
import type { Entry } from './entry.js';
import { type Form, formOf } from './form.js';
import { guardsOf } from './guards.js';
import { LiftedSql, type Lifting, lift } from './lifting.js';
import { type Offer, offerOf } from './offer.js';
import type { PlanCache } from './plan-cache.js';
import { PreparedRun } from './prepared-run.js';
import { Survey } from './survey.js';
import { digestOfValues, textOf } from './values.js';

/** PostgreSQL plans this many runs for their own values, and makes its plan for any value in the next. */
const RUNS_WITH_OWN_PLANS = 5;
/** A server's reload can change these, and with them what a literal means. */
const READING_SETTINGS = ['TimeZone', 'DateStyle', 'IntervalStyle'];

/** A shape is parsed when it comes for the second time. */
const forms = new WeakMap<StatementShape, { readonly id: number; form: Form | 'unread' | undefined }>();
const surveys = new WeakMap<Plan, Survey>();
let shapesSeen = 0;

/** Whose connection a client has, and how it sees the catalog. */
export interface Borrowing {
  readonly lender: Account;
  readonly scope: CatalogScope;
  /** In its open transaction. A new table can hide the one that a prepared statement has found. */
  readonly hasChangedCatalog: boolean;
}

/** One client's use of the plan cache: it decides whether a step runs as a prepared statement or as its text. */
export class CachedPlans {
  constructor(
    private readonly client: Client,
    private readonly cache: PlanCache,
    private readonly account: Account,
    private readonly borrowing: () => Borrowing,
  ) {}

  /** Call before the step counts as sent. The task gives false if the step must still be sent as it is. */
  take(step: Step, lease: Lease, plans: readonly Plan[], progress: Progress): Task<boolean> | undefined {
    const { client, cache, account } = this;
    if (!cache.isEnabled) return undefined;
    const { transaction, tenancy, parameters } = client;
    const plan = plans[0];
    // What went before in its batch would be lost with a try that fails.
    if (!plan || transaction.batchStarted || transaction.status === Status.Failed) return undefined;
    if (tenancy.settingsKey === undefined || tenancy.isAway || this.borrowing().hasChangedCatalog) return undefined;
    const offer = offerOf(step, plan);
    // The breaker takes the report of a Query for proof of its commit, which that of an Execute is not.
    if (!offer || (offer.isQuery && offer.statement.governedAs !== 'SELECT' && progress.onFinished)) return undefined;
    const known = formOfRepeated(offer);
    if (!known) return undefined;
    const { id, form } = known;
    const lifting = lift(offer.text, offer.literals, form, step.parameterTypes, offer.bind.values);
    if (!lifting) return undefined;
    const reading = READING_SETTINGS.map((name) => parameters.get(name));
    const key = `plan ${id}\0${account.user}\0${account.database}\0${reading}\0${lease.connection.settings.key}\0\0${lifting.variant}`;
    const entry = cache.entryFor(key, account, plan);
    const now = performance.now();
    const why = this.whyRelayed(entry, form, offer, lifting, now);
    const { notices } = lease;
    if (why === undefined) return this.runPrepared(entry, offer, lifting, lease, progress, now);
    cache.countRelayed(why);
    progress.onResult = (hasSucceeded: boolean): void => {
      entry.isUnfit ||= lease.notices > notices;
      if (why !== 'learning') return;
      if (hasSucceeded) entry.payoff.onText(performance.now() - now);
      // The server keeps a prepared statement through some changes that break its text, such as an enum's new label.
      else cache.unprepare(entry);
    };
    return undefined;
  }

  /** The row for an EXPLAIN of the statement, if it has one. */
  explain({ digest }: StatementShape): string[] {
    const entries = this.cache.preparedFor(this.account, digest);
    if (entries.length === 0) return [];
    const runs = entries.reduce((sum, entry) => sum + entry.runs, 0);
    return [`Plan Cache: ${entries.length} prepared, ${runs} ${runs === 1 ? 'run' : 'runs'}`];
  }

  private whyRelayed(entry: Entry, form: Form, offer: Offer, lifting: Lifting, now: number): RelayReason | undefined {
    const { payoff } = entry;
    if (entry.isUnfit) return 'unfit';
    if (lifting.values.length > 0) {
      const survey = surveyOf(entry.plan, form);
      survey.renewIfDue(now, () => this.borrowing().scope);
      if (!survey.isReady) return 'learning';
      form.keepsLiterals ||= survey.hasPartitions;
      if (survey.hasPartitions) return 'partitions';
      const isUnusual = lifting.uses.some(
        ({ column, index }) => column !== undefined && survey.isUnusual(column, () => textOf(offer, lifting, index)),
      );
      if (isUnusual || payoff.shuns(() => digestOfValues(lifting), now)) return 'unusual_value';
    }
    if (!payoff.isPromising(now)) return 'learning';
    const sql = entry.sql ?? new LiftedSql(offer.text, form, lifting);
    entry.isUnfit = sql.freezesTime;
    if (entry.isUnfit) return 'unfit';
    entry.sql = sql;
    return undefined;
  }

  private *runPrepared(
    entry: Entry,
    offer: Offer,
    lifting: Lifting,
    lease: Lease,
    progress: Progress,
    since: number,
  ): Task<boolean> {
    const { cache } = this;
    const { notices } = lease;
    entry.guards ??= guardsOf(offer, entry.plan, lifting);
    cache.use(entry, lease.connection, this.borrowing().lender, since);
    const run = new PreparedRun(this.client, lease, entry, offer, lifting, progress);
    progress.onResult = (hasSucceeded: boolean): void => {
      entry.isUnfit ||= lease.notices > notices;
      if (!run.isShown) {
        // The text has run where what was made of it could not, and another try would end the same.
        entry.isUnfit ||= hasSucceeded && (run.failedToParse || run.failedOnRow);
        return;
      }
      entry.runs++;
      if (++run.copy.runs > RUNS_WITH_OWN_PLANS) entry.isUnfit ||= run.failedOnRow;
      if (run.copy.runs <= RUNS_WITH_OWN_PLANS + 1) return;
      // A failed run counts too: a bad plan may end in a timeout every time.
      if (!entry.payoff.onPrepared(since, performance.now(), () => digestOfValues(lifting))) cache.unprepare(entry);
    };
    const isDone = yield* run.send();
    if (!isDone) cache.countRelayed('retried');
    return isDone;
  }
}

function formOfRepeated({ statement, text }: Offer): { id: number; form: Form } | undefined {
  const known = forms.get(statement);
  if (!known) {
    forms.set(statement, { id: ++shapesSeen, form: 'unread' });
    return undefined;
  }
  if (known.form === 'unread') known.form = formOf(text);
  return known.form && { id: known.id, form: known.form };
}

function surveyOf(plan: Plan, { literals, parameters }: Form): Survey {
  const known = surveys.get(plan);
  if (known) return known;
  const columns = [...literals, ...parameters].flatMap((slot) => slot?.column ?? []);
  const survey = new Survey([...plan.facts.readTables, ...plan.facts.writeTables], [...new Set(columns)]);
  surveys.set(plan, survey);
  return survey;
}
