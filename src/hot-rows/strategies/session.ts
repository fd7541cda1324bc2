import { GatewayError } from '../../errors.js';
import type { Task } from '../../routing/task.js';
import type { Plan } from '../../statement/plan.js';
import type { RowAccess } from '../access.js';
import type { HotRowHost } from '../host.js';
import type { RowJob } from '../job.js';
import { Batches } from './batches/batches.js';
import type { CounterTable } from './counter-table.js';
import type { CounterWarehouse } from './counter-warehouse.js';
import { isAt } from './definition.js';
import { currentMark } from './dues.js';
import type { Deltas, KnownRow, RowName } from './known-rows.js';
import { Shards } from './shards/shards.js';
import type { Target } from './site.js';
import type { Addition } from './store.js';
import type { CounterClient, CounterSession, Increment } from './strategy.js';
import { stampsOf, type Terms } from './terms.js';
import { changesSettings, reads, type Touch, touchOf } from './touches.js';
import { Transaction } from './transaction.js';
import { needsOf, Waits } from './waits.js';

/** An increment that only adds to counters and sets timestamps. */
interface Sum extends Deltas {
  readonly table: CounterTable;
  readonly access: RowAccess;
  readonly name: RowName;
  readonly terms: Terms;
  /** Equal for increments that the server accepts or refuses alike. Undefined if it cannot be answered early. */
  readonly permit: string | undefined;
}

/** Answers one client's increments early where it can, and orders its other statements after all that is acknowledged. */
export class Session implements CounterSession {
  private readonly generation: number;
  private readonly waits: Waits;
  private transaction: Transaction | undefined;
  private isAlone = false;
  /** What the running statement will have shown if it changes its row. */
  private lesson: { readonly known: KnownRow; readonly permit: string } | undefined;

  constructor(
    private readonly client: CounterClient,
    private readonly home: CounterWarehouse,
    private readonly host: HotRowHost,
  ) {
    this.generation = home.generation;
    this.waits = new Waits(client, host.config);
  }

  get isInvolved(): boolean {
    return this.home.tables.length > 0 || this.transaction !== undefined;
  }

  isBehind(plan: Plan): boolean {
    const { database } = this.client.facts;
    return this.home.tables.some((table) => table.isBehind && isAt(table.definition, database) && reads(plan, table));
  }

  readsCounters(plan: Plan): boolean {
    return this.tables.some((table) => reads(plan, table));
  }

  *meet(job: RowJob, row: RowAccess | undefined, increment: Increment | undefined): Task<boolean> {
    if (job.standing !== 'inside') this.endTransaction();
    this.isAlone = job.standing === 'alone';
    this.lesson = undefined;
    const transaction = this.current;
    const { database } = this.client.facts;
    const table = row && !transaction.isUnsettled ? this.home.find(database, row.plan.table) : undefined;
    const sum = table && increment && this.readSum(job, table, increment);
    let isPassedOn = false;
    try {
      if (opens(job) || transaction.mustReopen) yield* transaction.open(job, this.tables);
      if (sum?.permit !== undefined && (yield* this.answerEarly(job, sum, sum.permit))) return true;
      const touchOfTable = (each: CounterTable): Touch | [] =>
        touchOf(job, each, each === table ? row : undefined, transaction.isUnsettled) ?? [];
      yield* this.order(job, this.tables.flatMap(touchOfTable), sum);
      transaction.isUnsettled ||= !this.isAlone && changesSettings(job);
      if (!this.isAlone) transaction.pass(job);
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
    else this.transaction?.endStatement();
  }

  endTransaction(): void {
    this.transaction?.end();
    this.transaction = undefined;
  }

  private get current(): Transaction {
    this.transaction ??= new Transaction(this.client, this.waits);
    return this.transaction;
  }

  /** That an open transaction has a connection keeps it from merging, but not from using a slot. */
  private get isPooled(): boolean {
    return this.host.config().warehouses.get(this.home.name)?.poolMode === 'transaction';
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
      (job.standing === 'inside' ? this.isPooled : job.obstacle === undefined) &&
      access.key !== undefined &&
      this.generation === home.generation &&
      !home.isMoving;
    const permit = mayBeEarly ? `${job.lane}\0${amounts.group}` : undefined;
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
      if (job.standing !== 'inside') yield* this.waits.during(job, known.look);
    }
    const { target } = known;
    if (!target) return false;
    if (store instanceof Shards) {
      const holding = this.current.holding(table);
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
    const adding =
      store instanceof Batches
        ? this.addToBatch(store, target, addition)
        : this.addToSlot(job, store, sum, target, addition);
    const isAdded = yield* adding;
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
    const holding = this.current.holding(sum.table);
    holding.claim({ row: sum.name, sum }, false);
    const isAdded = yield* holding.use(shards, this.client).add(job, target, addition);
    if (!isAdded) sum.table.known.drop(sum.name);
    return isAdded;
  }

  private *order(job: RowJob, touches: readonly Touch[], sum: Sum | undefined): Task {
    const { current: transaction, waits } = this;
    const { statements } = job.run.text.shape;
    const held = touches.map((touch) => transaction.mayHold(touch));
    // The claims come first, so that no increment is answered early between the write-back and the statement.
    for (const { table, row, writes } of touches) {
      if (table === sum?.table) this.claimSum(sum);
      else if (writes) transaction.holding(table).claim({ row, sum: undefined }, true);
    }
    if (job.standing === 'inside') {
      for (const [at, touch] of touches.entries()) {
        if (touch.table !== sum?.table || !sum.terms.commutes) yield* transaction.order(job, touch, held[at] ?? false);
      }
      if (statements.some(({ action }) => action.kind === 'other-transaction')) transaction.doubtFolds();
      return;
    }
    // It holds no lock yet, so it may wait for as long as it takes.
    const needs = touches.flatMap((touch) => needsOf(touch, currentMark(), !touch.isStrict));
    yield* waits.meet(job, needs);
    for (const { needsDatabaseIdle: database } of statements) {
      if (database !== undefined) yield* waits.during(job, this.home.server.closeIdle(database));
    }
  }

  private claimSum(sum: Sum): void {
    const { table, name, permit } = sum;
    const known = permit === undefined ? table.known.find(name) : table.known.enter(name);
    if (known?.look) known.take(sum);
    if (known && permit !== undefined) this.lesson = { known, permit };
    this.current.holding(table).claim({ row: name, sum }, true);
  }
}

/** On MySQL, a statement that is a whole transaction may be one that begins the next, or that locks tables. */
function opens({ standing, run }: RowJob): boolean {
  const { action, commandTag } = run.statement;
  return standing === 'opening' || (standing === 'alone' && (action.kind === 'begin' || commandTag.startsWith('LOCK')));
}
