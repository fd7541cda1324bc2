import { GatewayError } from '../../errors.js';
import type { Task } from '../../routing/task.js';
import type { Plan } from '../../statement/plan.js';
import type { RowAccess } from '../access.js';
import type { HotRowHost } from '../host.js';
import type { RowJob } from '../job.js';
import { Batches } from './batches/batches.js';
import type { CounterTable } from './counter-table.js';
import { type CounterWarehouse, isAt } from './counter-warehouse.js';
import { titleOf } from './definition.js';
import { currentMark } from './dues.js';
import { Holding } from './holding.js';
import type { Deltas, KnownRow, RowName } from './known-rows.js';
import { Shards } from './shards/shards.js';
import type { Target } from './site.js';
import type { Addition } from './store.js';
import type { CounterClient, CounterSession, Increment } from './strategy.js';
import { stampsOf, type Terms } from './terms.js';
import { reads, type Touch, touchOf } from './touches.js';
import { awaitNeeds, during, type Need } from './waits.js';

/** An increment that only adds to counters and sets timestamps. */
interface Sum extends Deltas {
  readonly table: CounterTable;
  readonly access: RowAccess;
  readonly name: RowName;
  readonly terms: Terms;
  /** Equal for increments that the server accepts or refuses alike. Undefined if it cannot be answered early. */
  readonly permit: string | undefined;
}

/**
 * Answers one client's increments early where it can, and orders its other statements after all that is acknowledged.
 * - A statement that is a whole transaction holds no lock, so it may wait for a write-back for as long as it takes.
 * - A transaction follows what was acknowledged before it began. Once it is open it waits for a second at most, since
 *   the write-back may be waiting for it, and the server cannot see that cycle.
 */
export class Session implements CounterSession {
  private readonly generation: number;
  private readonly holdings = new Map<CounterTable, Holding>();
  /** The mark at which its transaction began. */
  private began: number | undefined;
  private isAlone = false;
  /** What the running statement will have shown if it changes its row. */
  private lesson: { readonly known: KnownRow; readonly permit: string } | undefined;

  constructor(
    private readonly client: CounterClient,
    private readonly home: CounterWarehouse,
    private readonly host: HotRowHost,
  ) {
    this.generation = home.generation;
  }

  get isInvolved(): boolean {
    return this.home.tables.length > 0 || this.began !== undefined;
  }

  isBehind(plan: Plan): boolean {
    const { database } = this.client.facts;
    return this.home.tables.some((table) => table.isBehind && isAt(table.definition, database) && reads(plan, table));
  }

  *meet(job: RowJob, row: RowAccess | undefined, increment: Increment | undefined): Task<boolean> {
    if (job.standing !== 'inside') this.endTransaction();
    this.began ??= currentMark();
    this.isAlone = job.standing === 'alone';
    this.lesson = undefined;
    const table = row && this.home.find(this.client.facts.database, row.plan.table);
    const sum = table && increment && this.readSum(job, table, increment);
    let isPassedOn = false;
    try {
      if (opens(job)) yield* this.await(job, this.needsOfOpening(job));
      if (sum?.permit !== undefined && (yield* this.answerEarly(job, sum, sum.permit))) return true;
      yield* this.order(job, table, row, sum);
      isPassedOn = true;
      return false;
    } finally {
      if (!isPassedOn) this.endStatement(false);
    }
  }

  endStatement(changedRow: boolean): void {
    if (changedRow) this.lesson?.known.permit(this.lesson.permit);
    this.lesson = undefined;
    if (this.isAlone) this.endTransaction();
  }

  endTransaction(): void {
    this.began = undefined;
    if (this.holdings.size === 0) return;
    for (const holding of this.holdings.values()) holding.end();
    this.holdings.clear();
  }

  private holding(table: CounterTable): Holding {
    const holding = this.holdings.get(table) ?? new Holding(table);
    this.holdings.set(table, holding);
    return holding;
  }

  private get tables(): CounterTable[] {
    return this.home.tables.filter(({ definition }) => isAt(definition, this.client.facts.database));
  }

  private readSum(job: RowJob, table: CounterTable, { row: access, amounts }: Increment): Sum | undefined {
    const { plan } = access;
    const terms = plan.increment && table.termsOf(plan, plan.increment);
    if (!terms?.isSum) return undefined;
    const { home } = this;
    const mayBeEarly =
      (terms.strategy === 'shard' || (terms.strategy !== undefined && job.standing === 'alone')) &&
      job.canAcknowledge &&
      job.obstacle === undefined &&
      access.key !== undefined &&
      this.generation === home.generation &&
      !home.isMoving;
    const permit = mayBeEarly ? `${job.lane}\0${job.variant()}\0${amounts.group}` : undefined;
    return { table, access, name: table.nameOf(access), terms, permit, columns: terms.columns, deltas: amounts.deltas };
  }

  private *answerEarly(job: RowJob, sum: Sum, permit: string): Task<boolean> {
    const { table, name, terms, access } = sum;
    const known = table.known.find(name);
    const store = terms.strategy && table.stores.get(terms.strategy);
    const stamps = known?.permits.has(permit) && store?.hasRoom && stampsOf(terms, job);
    if (!known || !store || !stamps) return false;
    if (!known.target) {
      known.look ??= table.look(known, access);
      if (job.standing !== 'inside') yield* during(job, known.look, this.client);
    }
    const { target } = known;
    if (!target) return false;
    if (store instanceof Shards) {
      const holding = this.holding(table);
      if (holding.mayHold(name)) return false;
      const rights = yield* holding.use(store, this.client).rights(job);
      if (rights.size === 0 || !stamps.every(({ column }) => rights.has(column))) return false;
    }
    // Nothing may come between this and the store: a write that began meanwhile has made the table forget the row.
    if (table.known.find(name) !== known || table.site.server.door.state !== 'running') return false;
    if (!known.take(sum)) {
      table.known.drop(name);
      return false;
    }
    const { facts } = this.client;
    const count = (): void => this.host.rows.countUpdate(facts, access.id);
    const addition = { columns: sum.columns, deltas: sum.deltas, stamps, options: terms.options, count };
    const isAdded = yield* store instanceof Batches
      ? this.addToBatch(store, target, addition)
      : this.addToSlot(job, store, sum, target, addition);
    if (isAdded) job.acknowledge();
    return isAdded;
  }

  /** It is too late to cancel. */
  private *addToBatch(batches: Batches, target: Target, addition: Addition): Task<boolean> {
    const intake = batches.add(target, addition, this.client);
    while (intake.receipt === undefined) yield;
    if (intake.receipt !== 'unknown') return intake.receipt === 'recorded';
    throw new GatewayError(
      'outcome-unknown',
      'the connection to Redis was lost, and the increment may or may not count',
    );
  }

  private *addToSlot(job: RowJob, shards: Shards, sum: Sum, target: Target, addition: Addition): Task<boolean> {
    const holding = this.holding(sum.table);
    holding.claim({ row: sum.name, sum }, false);
    const isAdded = yield* holding.use(shards, this.client).add(job, target, addition);
    if (!isAdded) sum.table.known.drop(sum.name);
    return isAdded;
  }

  private *order(job: RowJob, named: CounterTable | undefined, row: RowAccess | undefined, sum: Sum | undefined): Task {
    const touches = this.tables.flatMap((table) => touchOf(job, table, table === named ? row : undefined) ?? []);
    const isInside = job.standing === 'inside';
    const held = touches.map(({ table, row }) => this.holdings.get(table)?.mayHold(row) ?? false);
    // The claims come first, so that no increment is answered early between the write-back and the statement.
    for (const { table, row, writes } of touches) {
      if (table === sum?.table) this.claimSum(sum);
      else if (writes) this.holding(table).claim({ row, sum: undefined }, true);
    }
    const { statements } = job.run.text.shape;
    if (!isInside) {
      yield* this.await(
        job,
        touches.flatMap((touch) => needsOf(touch, currentMark(), !touch.isStrict)),
      );
      const needed = statements.find(({ needsDatabaseIdle }) => needsDatabaseIdle !== undefined)?.needsDatabaseIdle;
      if (needed !== undefined) yield* during(job, this.home.server.closeIdle(needed), this.client);
      return;
    }
    for (const [at, touch] of touches.entries()) {
      if (touch.table !== sum?.table || !sum.terms.commutes) yield* this.orderInside(job, touch, held[at] ?? false);
    }
    if (statements.some(({ action }) => action.kind === 'other-transaction')) {
      for (const { shardUse } of this.holdings.values()) shardUse?.doubtFolds();
    }
  }

  private claimSum(sum: Sum): void {
    const { table, name, permit } = sum;
    const known = permit === undefined ? table.known.find(name) : table.known.enter(name);
    if (known?.look) known.take(sum);
    if (known && permit !== undefined) this.lesson = { known, permit };
    this.holding(table).claim({ row: name, sum }, true);
  }

  /** `mayHold`: the transaction may have the lock that a write-back needs. */
  private *orderInside(job: RowJob, touch: Touch, mayHold: boolean): Task {
    const { table, row, writes, isStrict } = touch;
    const needs = needsOf(touch, this.began ?? 0, true);
    const shards = table.stores.get('shard') as Shards | undefined;
    const ofShards = needs.find(({ writeBack }) => writeBack === shards?.writeBack);
    const own = [...(this.holdings.get(table)?.shardUse?.rows.values() ?? [])].filter(
      ({ target }) => target.id === (row?.targetId ?? target.id),
    );
    const foldsAnyway = row?.targetId !== undefined && own.length > 0;
    if (!mayHold && !foldsAnyway) yield* this.await(job, needs);
    let isFolded = false;
    if (shards) {
      const overdue = ofShards && isStrict && (writes || mayHold) ? [...shards.writeBack.dues.matching(ofShards)] : [];
      const unfolded = own.filter(({ isFolded }) => !isFolded).map(({ target }) => target);
      const targets = new Map([...overdue, ...unfolded].map((target) => [target.id, target]));
      isFolded = !shards.writeBack.isRecovering;
      // In one order, so that two such transactions do not deadlock.
      for (const id of [...targets.keys()].sort()) {
        isFolded =
          (yield* this.holding(table)
            .use(shards, this.client)
            .fold(job, targets.get(id) as Target)) && isFolded;
      }
    }
    if (!writes || !isStrict) return;
    const isLeft = (need: Need): boolean => need.writeBack.owes(need) && !(need === ofShards && isFolded);
    if (mayHold || foldsAnyway) yield* this.await(job, needs.filter(isLeft));
    if (!needs.some(isLeft)) return;
    throw table.site.dialect.conflict(
      `increments of ${titleOf(table.definition)} that were acknowledged before this transaction began are not written yet`,
    );
  }

  /** A transaction that starts with a write does not wait for folds: it may be the kind that `shard` is there for. */
  private needsOfOpening({ plans }: RowJob): Need[] {
    const startsWithWrite = plans.some(({ facts }) => facts.writeTables.length > 0);
    return this.tables
      .flatMap((table) => needsOf({ table, row: undefined }, currentMark(), true))
      .filter(({ table, writeBack }) => !startsWithWrite || writeBack !== table.stores.get('shard')?.writeBack);
  }

  private *await(job: RowJob, needs: readonly Need[]): Task {
    if (needs.length > 0) yield* awaitNeeds(job, needs, this.client, this.host.config().hotRows.maxWaiters);
  }
}

/** On MySQL, a statement that is a whole transaction may be one that begins the next, or that locks tables. */
function opens({ standing, run }: RowJob): boolean {
  const { action, commandTag } = run.statement;
  return standing === 'opening' || (standing === 'alone' && (action.kind === 'begin' || commandTag.startsWith('LOCK')));
}

function needsOf({ table, row }: Pick<Touch, 'table' | 'row'>, mark: number, isBrief: boolean): Need[] {
  const demand = { rowId: row?.targetId, mark };
  const owing = [...table.stores.values()].filter(({ writeBack }) => writeBack.owes(demand));
  return owing.map(({ writeBack }) => ({ ...demand, table, writeBack, isBrief }));
}
