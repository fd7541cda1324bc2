import { randomBytes } from 'node:crypto';
import type { Connection } from '../../../own-connections/connection.js';
import { flushAtEndOfTurn } from '../../../routing/end-of-turn.js';
import type { Waiter } from '../../../routing/task.js';
import { type Site, type Target, targetOf } from '../site.js';
import type { Addition, KeptAmounts, Resolution, Store, StoreHome } from '../store.js';
import { WriteBack, type Writer } from '../write-back.js';
import { type Delivery, deliver } from './deliver.js';
import { Floors } from './floors.js';
import type { Ledger, LedgerOwner, Receipt } from './ledger.js';
import { Markers } from './markers.js';
import { addAmount, emptyParcel, hashOf, nameOf, type Parcel } from './parcel.js';
import { Pending } from './pending.js';

const MAX_ROWS = 10_000;
const MAX_PARCELS = 100_000;

/** The increments of one turn of the event loop, which the ledger takes in one write. */
export interface Intake {
  readonly parcels: Map<string, Parcel>;
  readonly waiters: Waiter[];
  receipt: Receipt | undefined;
}

/** The store of `window` and `redis`: parcels in memory, with a copy in a ledger. */
export class Batches implements Store, Writer, LedgerOwner {
  readonly writeBack: WriteBack;
  readonly site: Site;
  readonly markers: Markers;
  flushIsDue = false;
  /** The start of each of this run's epochs. */
  private readonly run = randomBytes(10).toString('hex');
  private epochs = 0;
  private epoch = this.nextEpoch();
  private batch = 1;
  private sealed = 0;
  private intake: Intake | undefined;
  private readonly recording = new Set<Promise<void>>();
  private readonly pending = new Pending();
  private readonly failed = new Map<string, Parcel>();
  private readonly floors: Floors;
  private isSyncing = false;
  private readonly loading: Promise<void>;

  constructor(
    id: string,
    private readonly ledger: Ledger,
    private readonly home: StoreHome,
  ) {
    this.site = home.site;
    this.markers = new Markers(home.site, id);
    this.floors = new Floors(home.site, this.markers, () => this.outstanding());
    this.writeBack = new WriteBack(this, home);
    this.loading = ledger.load(this);
  }

  get hasRoom(): boolean {
    const rows = this.writeBack.dues.size + this.failed.size;
    return rows < MAX_ROWS && this.pending.count < MAX_PARCELS && this.ledger.isWritable;
  }

  get isEmpty(): boolean {
    return this.ledger.isLoaded && !this.writeBack.isBehind && this.failed.size === 0;
  }

  /** The waiter is woken once the intake has its receipt. */
  add(target: Target, addition: Addition, waiter: Waiter): Intake {
    this.intake ??= { parcels: new Map(), waiters: [], receipt: undefined };
    const { parcels, waiters } = this.intake;
    let parcel = parcels.get(target.id);
    if (!parcel) {
      parcel = emptyParcel([this.epoch, this.batch, target.key]);
      parcels.set(target.id, parcel);
    }
    const { columns, deltas, stamps } = addition;
    for (let at = 0; at < columns.length; at++) addAmount(parcel, columns[at] as string, deltas[at] as bigint);
    for (const stamp of stamps) parcel.stamps.set(stamp.column, stamp);
    waiters.push(waiter);
    this.writeBack.owe(target, addition, true);
    flushAtEndOfTurn(this);
    return this.intake;
  }

  flush(): void {
    const { intake, epoch } = this;
    if (!intake) return;
    this.intake = undefined;
    const parcels = [...intake.parcels.values()];
    const recording = new Promise<void>((resolve) => {
      this.ledger.record(parcels, (receipt) => {
        if (receipt === 'recorded') for (const parcel of parcels) this.pending.add(parcel);
        else if (epoch === this.epoch) this.changeEpoch();
        intake.receipt = receipt;
        resolve();
        // A client that is woken may add again, which must not happen in the middle of a seal.
        queueMicrotask(() => {
          this.recording.delete(recording);
          for (const waiter of intake.waiters) waiter.wake();
        });
      });
    });
    this.recording.add(recording);
  }

  async seal(): Promise<void> {
    this.flush();
    const batch = this.batch++;
    await Promise.all([this.loading, ...this.recording]);
    this.sealed = batch;
    if (!this.isSyncing) void this.sync();
  }

  async write(rows: readonly Target[], waits: boolean): Promise<boolean[]> {
    const all = rows.map(({ id }) => this.sealedOf(id));
    const deliveries = all.filter((parcels): parcels is [Parcel, ...Parcel[]] => parcels.length > 0);
    const outcomes = deliveries.length > 0 ? await this.deliver(deliveries, waits) : [];
    const written = deliveries.filter((_, at) => outcomes[at]);
    for (const delivery of written) this.pending.remove(targetOf(delivery[0].key).id, delivery);
    if (written.length > 0) this.onWritten(written.flat());
    return all.map((parcels) => parcels.length === 0 || written.includes(parcels as [Parcel]));
  }

  async keep({ id }: Target, reason: string): Promise<void> {
    const parcels = this.sealedOf(id);
    this.pending.remove(id, parcels);
    for (const parcel of parcels) {
      parcel.failure = { reason, at: Date.now() };
      this.failed.set(idOf(parcel), parcel);
      // Without the note, a restart merely tries it again.
      this.ledger.keep(parcel).catch(() => {});
    }
    // A kept parcel holds its epoch's floor down, under which markers would pile up.
    if (parcels.some(({ epoch }) => epoch === this.epoch)) this.changeEpoch();
  }

  async prepare(connection: Connection): Promise<void> {
    const [rows = []] = await connection.run([this.markers.read([])]);
    this.markers.judge(rows);
  }

  kept(): KeptAmounts[] {
    return [...this.failed].map(([id, { key, amounts, failure }]) => {
      return { id, key, amounts, reason: failure?.reason ?? '', at: failure?.at ?? 0 };
    });
  }

  async resolve(id: string, resolution: Resolution): Promise<void> {
    const parcel = this.failed.get(id);
    if (!parcel) throw new Error('it has been resolved meanwhile');
    if (resolution === 'retry') {
      // Its timestamps are older than the row's by now.
      await this.deliver([[{ ...parcel, stamps: new Map() }]], true);
      this.onWritten([parcel]);
    } else {
      await this.ledger.strike([parcel]);
      await this.ledger.sync();
    }
    this.failed.delete(id);
    // A journal that was written anew just now still holds it.
    await this.ledger.strike([parcel]).catch(() => {});
  }

  /** This run's own parcels are all in memory. What else the ledger has of them is written or was never acknowledged. */
  adopt(parcels: Iterable<Parcel>): void {
    const known = new Set([...this.outstanding()].map(idOf));
    const outdated: Parcel[] = [];
    for (const parcel of parcels) {
      if (known.has(idOf(parcel))) continue;
      if (this.isOwn(parcel) || parcel.amounts.size === 0) outdated.push(parcel);
      else if (parcel.failure) this.failed.set(idOf(parcel), parcel);
      else {
        this.pending.add(parcel);
        this.writeBack.oweFound(targetOf(parcel.key));
      }
    }
    if (outdated.length > 0) this.ledger.strike(outdated).catch(() => {});
    this.changeEpoch();
    this.home.distrust();
    this.home.review();
  }

  *outstanding(): Generator<Parcel> {
    yield* this.pending.all();
    yield* this.failed.values();
  }

  /** The markers go last, since they are what keeps a ledger that is read again from counting twice. */
  async remove(forget: () => Promise<void>): Promise<void> {
    await forget();
    await this.close();
    const removals = [this.ledger.remove(), this.site.use('quick', (connection) => this.markers.uninstall(connection))];
    for (const removal of await Promise.allSettled(removals)) {
      if (removal.status === 'rejected') this.home.log.warn({ err: removal.reason }, 'left an empty store behind');
    }
  }

  async close(): Promise<void> {
    this.writeBack.stop();
    await Promise.all([this.floors.stop(), this.ledger.close()]);
  }

  private nextEpoch(): string {
    return `${this.run}-${++this.epochs}`;
  }

  /** The parcels of one intake have one epoch. */
  private changeEpoch(): void {
    const { intake } = this;
    this.epoch = this.nextEpoch();
    for (const [id, parcel] of intake?.parcels ?? []) intake?.parcels.set(id, { ...parcel, epoch: this.epoch });
  }

  private isOwn({ epoch }: Parcel): boolean {
    return epoch.startsWith(this.run);
  }

  private sealedOf(rowId: string): Parcel[] {
    return this.pending.of(rowId).filter((parcel) => parcel.batch <= this.sealed || !this.isOwn(parcel));
  }

  private deliver(deliveries: readonly Delivery[], waits: boolean): Promise<boolean[]> {
    return this.site.use(waits ? 'patient' : 'quick', (connection) => deliver(connection, this, deliveries, waits));
  }

  /** A parcel that stays in the ledger is read again after a crash, and its marker or floor then tells. */
  private onWritten(parcels: readonly Parcel[]): void {
    this.ledger.strike(parcels).catch(() => {});
    this.floors.onWritten(parcels);
  }

  /** The ledger has logged a failure, and turns increments away after one. */
  private async sync(): Promise<void> {
    this.isSyncing = true;
    await this.ledger.sync().catch(() => {});
    this.isSyncing = false;
  }
}

function idOf(parcel: Parcel): string {
  return hashOf(nameOf(parcel)).slice(0, 16);
}
