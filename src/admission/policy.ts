import { GatewayError } from '../errors.js';
import type { Clock } from './clock.js';
import type { QueueDefinition } from './definitions.js';
import { titleOf } from './limits.js';
import { keyOf, type Peers } from './peers.js';
import { NO_LIMIT, orInfinity, type QueueProperties, SERVERLESS, withDefaults } from './queue-properties.js';
import { type Rate, RateLimit } from './rate-limit.js';
import { type Suspect, type Watch, WatchList } from './watch-list.js';

/** What a queue in a dry run leaves undone. */
export type Measure = 'delayed' | 'refused' | 'moved' | 'killed';

export class PolicyTotals {
  rateLimited = 0;
  killed = 0;
  rerun = 0;
  /** Sent to other compute without a first try. */
  moved = 0;
  /** Known to be big, with nowhere to go. */
  refusedAsBig = 0;
  readonly wouldHave: Record<Measure, number> = { delayed: 0, refused: 0, moved: 0, killed: 0 };
}

/** What a queue asks of each statement, with or without a slot. A statement keeps the policy that it started under. */
export class Policy {
  readonly totals: PolicyTotals;
  readonly thresholdMs: number;
  readonly costThreshold: number;
  /** Undefined: a big query fails. */
  readonly rerunOn: string | undefined;
  readonly isServerless: boolean;
  /** It would be, were this not a dry run. */
  readonly rehearsesServerless: boolean;
  readonly priority: number;
  readonly isDryRun: boolean;
  /** It asks nothing. */
  readonly isLax: boolean;
  private readonly properties: QueueProperties;
  private readonly title: string;
  private readonly rate: Rate | undefined;
  private readonly watchList: WatchList | undefined;

  constructor(
    definition: QueueDefinition,
    private readonly clock: Clock,
    previous: Policy | undefined,
    peers: Peers | undefined,
  ) {
    const properties = withDefaults(definition.properties);
    const { max_rate_per_sec: rate, big_query_watch_sec: watchSec } = properties;
    const reruns = properties.enable_rerun_as_big_query_when_exceeded_execution_time_threshold;
    this.properties = properties;
    this.title = titleOf(definition);
    this.totals = previous?.totals ?? new PolicyTotals();
    this.thresholdMs = 1000 * orInfinity(properties.big_query_execution_time_threshold_sec);
    this.costThreshold = orInfinity(properties.big_query_cost_threshold);
    this.rerunOn = reruns ? properties.rerun_big_query_on_computing_resource : undefined;
    const asksServerless = properties.computing_resource === SERVERLESS;
    this.isServerless = asksServerless && !properties.dry_run;
    this.rehearsesServerless = asksServerless && properties.dry_run;
    this.priority = properties.query_priority_when_using_serverless_computing;
    this.isDryRun = properties.dry_run;
    if (rate === previous?.rate?.perSecond) this.rate = previous.rate;
    else if (rate !== NO_LIMIT) {
      const key = keyOf('rate', definition.warehouse, definition.name);
      this.rate = peers?.rate(key, rate) ?? new RateLimit(rate, clock.now());
    }
    const watchesAlike =
      this.thresholdMs === previous?.thresholdMs && watchSec === previous.properties.big_query_watch_sec;
    if (watchesAlike) this.watchList = previous.watchList;
    else if (watchSec > 0) this.watchList = new WatchList(1000 * watchSec);
    this.isLax = !this.rate && !asksServerless && Math.min(this.thresholdMs, this.costThreshold) === Infinity;
  }

  get isTimed(): boolean {
    return this.thresholdMs < Number.POSITIVE_INFINITY;
  }

  /** Its breaker cancels, and what that has cancelled is rerun where it is safe. */
  get rerunsCancelled(): boolean {
    return this.isTimed && this.rerunOn !== undefined && !this.isDryRun;
  }

  /** Counts a statement against the rate. */
  passesRate(): boolean | Promise<boolean> {
    return this.rate?.take(this.clock.now()) ?? true;
  }

  overRate(): GatewayError {
    const cause = this.cite('max_rate_per_sec');
    return new GatewayError('rate-exceeded', `${this.title} is getting statements too fast ${cause}`);
  }

  /** Why the statement counts as big before it has run. */
  whyWatched(suspect: Suspect): string | undefined {
    const remainingMs = this.watchList?.remainingMs(suspect, this.clock.now());
    if (!remainingMs) return undefined;
    const cause = this.cite('big_query_execution_time_threshold_sec', 'big_query_watch_sec');
    return `its digest keeps running too long, and is watched for ${Math.ceil(remainingMs / 1000)} s more ${cause}`;
  }

  whyTooCostly(cost: number): string | undefined {
    if (cost <= this.costThreshold) return undefined;
    if (cost === Infinity) return `planning it took too long ${this.cite('big_query_execution_time_threshold_sec')}`;
    return `its estimated cost is ${cost} ${this.cite('big_query_cost_threshold')}`;
  }

  onTripped(suspect: Suspect): void {
    this.watchList?.onTripped(suspect, this.clock.now());
  }

  onEndedInTime(suspect: Suspect): void {
    this.watchList?.onEndedInTime(suspect, this.clock.now());
  }

  watches(): Watch[] {
    return this.watchList?.inForce(this.clock.now()) ?? [];
  }

  refusal(why: string): GatewayError {
    return new GatewayError('big-query', `${this.title} refused a big query: ${why}`);
  }

  /** `sequel` says what became of the rerun. */
  cancellation(sequel: string | undefined): GatewayError {
    const message = `big query cancelled by ${this.title} ${this.cite('big_query_execution_time_threshold_sec')}`;
    return new GatewayError('big-query', sequel === undefined ? message : `${message}; ${sequel}`);
  }

  private cite(...keys: (keyof QueueProperties)[]): string {
    return `(${keys.map((key) => `${key} = ${this.properties[key]}`).join(', ')})`;
  }
}
