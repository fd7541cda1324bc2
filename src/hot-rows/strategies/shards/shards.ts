import { type Connection, isFailure, messageOf, ServerFailure } from '../../../own-connections/connection.js';
import { hashOf } from '../batches/parcel.js';
import { DEFAULT_OPTIONS } from '../definition.js';
import { checkRow, type Site, type Target, targetOf } from '../site.js';
import { stampSql } from '../stamp.js';
import type { Addition, KeptAmounts, Resolution, Store, StoreHome } from '../store.js';
import { WriteBack, type Writer } from '../write-back.js';
import { Fold } from './fold.js';
import { copyGrants } from './grants.js';
import { SideTable, WATERMARK } from './side-table.js';

const MAX_ROWS = 10_000;
/** A client that vanishes during its commit leaves an amount that nobody announces. */
const SWEEP_AFTER_MS = 10_000;

/** The store of `shard`. The amounts are on the server, so the gateway only remembers which rows to fold. */
export class Shards implements Store, Writer {
  readonly writeBack: WriteBack;
  readonly site: Site;
  readonly side: SideTable;
  /** By slot, the open transactions that use it. */
  private readonly holders = new Map<number, number>();
  private turn = 0;
  /** By row. */
  private readonly failed = new Map<string, KeptAmounts>();
  private needsSweep = true;
  private wasUsed = false;
  private sweepTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly id: string,
    private readonly home: StoreHome,
  ) {
    this.site = home.site;
    this.side = new SideTable(home.site);
    this.writeBack = new WriteBack(this, home);
  }

  get hasRoom(): boolean {
    return this.writeBack.dues.size + this.failed.size < MAX_ROWS;
  }

  get isEmpty(): boolean {
    return !this.writeBack.isBehind && this.failed.size === 0 && this.holders.size === 0;
  }

  /** The least used slot, for all of one transaction: two that crossed each other's slots could deadlock. */
  takeSlot(count: number): number {
    let best = this.turn++ % count;
    for (let step = 1, slot = best; step < count && this.holders.has(best); step++) {
      slot = (slot + 1) % count;
      if ((this.holders.get(slot) ?? 0) < (this.holders.get(best) ?? 0)) best = slot;
    }
    this.holders.set(best, (this.holders.get(best) ?? 0) + 1);
    return best;
  }

  releaseSlot(slot: number): void {
    const others = (this.holders.get(slot) ?? 1) - 1;
    if (others > 0) this.holders.set(slot, others);
    else this.holders.delete(slot);
    this.wasUsed = true;
    this.sweepTimer ??= setTimeout(this.onSweepDue, SWEEP_AFTER_MS).unref();
  }

  increment({ key }: Target, slot: number, { columns, deltas, stamps }: Addition): string {
    const { site } = this;
    const { dialect } = site;
    const set = [
      ...columns.map(
        (column, at) => `${dialect.name(column)} = ${dialect.name(column)} + ${site.show(column, deltas[at] ?? 0n)}`,
      ),
      ...stamps.map((stamp) => `${dialect.name(stamp.column)} = ${stampSql(stamp, dialect)}`),
    ];
    return `UPDATE ${this.side.table} SET ${set.join(', ')} WHERE ${site.where(key)} AND slot = ${slot}`;
  }

  async prepare(connection: Connection, { id, key }: Target): Promise<void> {
    if (this.failed.has(id)) throw new ServerFailure('rejected', 'its slots hold amounts that cannot be folded');
    const sharded = this.site.definition.counters.filter(({ strategy }) => strategy === 'shard');
    const count = Math.max(1, ...sharded.map(({ options }) => options.shards ?? DEFAULT_OPTIONS.shards));
    await this.side.addSlots(connection, key, count);
  }

  async seal(): Promise<void> {
    if (!this.needsSweep) return;
    const keys = await this.site.select(this.side.unfolded()).catch((error: unknown) => {
      if (isFailure(error, 'missing')) return [];
      throw error;
    });
    this.needsSweep = false;
    for (const target of keys.map((key) => targetOf(key as string[]))) {
      if (!this.failed.has(target.id) && !this.writeBack.dues.has(target.id)) this.writeBack.oweFound(target);
    }
  }

  write(rows: readonly Target[], waits: boolean): Promise<boolean[]> {
    const { site, side } = this;
    const { begin } = site.dialect;
    const { counters } = side;
    const folds = rows.map(({ key }) => new Fold(site, side, key));
    const locks = rows.map(({ key }) => site.lock(key, counters, waits));
    return site.use(waits ? 'patient' : 'quick', async (connection) => {
      const results = await connection.run([...begin, ...locks, ...folds.map((fold) => fold.read())]);
      const moves: string[] = [];
      const outcomes = folds.map((fold, at) => {
        const [row] = results[begin.length + at] ?? [];
        const slots = results[begin.length + rows.length + at] ?? [];
        const amounts = fold.amounts(slots);
        if (!row && (!waits || amounts.size === 0)) return waits;
        checkRow(row, counters, amounts.keys());
        const move = fold.move(slots);
        if (move) moves.push(move);
        return true;
      });
      await connection.run([...moves, 'COMMIT']);
      return outcomes;
    });
  }

  /** The side table is the record, so a restart finds it again. */
  async keep({ id, key }: Target, reason: string): Promise<void> {
    const fold = new Fold(this.site, this.side, key);
    const amounts = await this.site
      .select(fold.read())
      .then((slots) => fold.amounts(slots))
      .catch(() => new Map<string, bigint>());
    this.failed.set(id, { id: hashOf([this.id, id]).slice(0, 16), key, amounts, reason, at: Date.now() });
  }

  kept(): KeptAmounts[] {
    return [...this.failed.values()];
  }

  async resolve(id: string, resolution: Resolution): Promise<void> {
    const kept = this.kept().find((each) => each.id === id);
    if (!kept) throw new Error('it has been resolved meanwhile');
    const target = targetOf(kept.key);
    if (resolution === 'retry') await this.write([target], true);
    else await this.discard(target);
    this.failed.delete(target.id);
  }

  async remove(forget: () => Promise<void>): Promise<void> {
    if (!(await this.site.use('patient', (connection) => this.side.uninstall(connection)))) return this.sweep();
    await forget();
    await this.close();
  }

  async close(): Promise<void> {
    clearTimeout(this.sweepTimer);
    this.writeBack.stop();
  }

  private sweep(): void {
    this.needsSweep = true;
    this.writeBack.schedule(0);
  }

  private readonly onSweepDue = (): void => {
    this.sweepTimer = this.wasUsed ? setTimeout(this.onSweepDue, SWEEP_AFTER_MS).unref() : undefined;
    this.wasUsed = false;
    this.needsSweep = true;
    if (this.writeBack.dues.size === 0) this.writeBack.schedule(0);
    const { site, side, home } = this;
    if (site.server.door.state !== 'running') return;
    site
      .use('patient', (connection) => copyGrants(connection, site, side))
      .catch((error: unknown) => {
        home.log.warn({ cause: messageOf(error) }, "cannot bring the side table's grants up to date");
      });
  };

  private async discard({ key }: Target): Promise<void> {
    const { begin, rowLock } = this.site.dialect;
    const fold = new Fold(this.site, this.side, key, []);
    await this.site
      .use('patient', async (connection) => {
        const results = await connection.run([...begin, fold.read(`AND slot = ${WATERMARK} ${rowLock}`), fold.read()]);
        await connection.run([...fold.drop(results.at(-1) ?? []), 'COMMIT']);
      })
      .catch((error: unknown) => {
        if (!isFailure(error, 'missing')) throw error;
      });
  }
}
