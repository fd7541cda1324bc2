import { LRUCache } from 'lru-cache';
import { GatewayError } from '../../../errors.js';
import { messageOf } from '../../../own-connections/connection.js';
import { awaitPromise, type Task, type Waiter } from '../../../routing/task.js';
import type { RowJob } from '../../job.js';
import { TRUST_MS } from '../known-rows.js';
import type { Target } from '../site.js';
import type { Addition } from '../store.js';
import { Fold } from './fold.js';
import type { Shards } from './shards.js';
import { WATERMARK } from './side-table.js';

const MAX_RIGHTS = 1000;

/** By account and settings, the columns of a side table that may be changed. None, unless all counters may. */
const rightsBySide: WeakMap<object, LRUCache<string, ReadonlySet<string>>> = new WeakMap();

/** What one transaction of a client does with one side table, on the client's own connection. */
export class ShardUse {
  /** It holds a counter's row, and would deadlock with a holder of its slot who wants that row. */
  hasFolded = false;
  readonly rows = new Map<string, { readonly target: Target; readonly addition: Addition; isFolded: boolean }>();
  private slot: number | undefined;

  constructor(
    readonly shards: Shards,
    private readonly waiter: Waiter,
  ) {}

  /** Asked of the server as the client, since a statement that it refused would abort the client's transaction. */
  *rights(job: RowJob): Task<ReadonlySet<string>> {
    const { site, side } = this.shards;
    const { definition } = site;
    const cache = rightsBySide.get(definition) ?? new LRUCache({ max: MAX_RIGHTS, ttl: TRUST_MS });
    rightsBySide.set(definition, cache);
    const who = job.values() && `${job.lane}\0${job.variant()}`;
    const known = who && cache.get(who);
    if (known) return known;
    const { rows } = yield* job.runOwn(site.dialect.rightsOn(side.name));
    const readable = rows.filter(([, reads]) => reads === '1');
    const writable = new Set(readable.filter(([, , updates]) => updates === '1').map(([name]) => name ?? ''));
    const isUsable =
      [...definition.key, { name: 'slot' }].every(({ name }) => readable.some(([column]) => column === name)) &&
      side.counters.every(({ name }) => writable.has(name));
    const rights = isUsable ? writable : new Set<string>();
    if (who) cache.set(who, rights);
    return rights;
  }

  /** False if the slot is not there. */
  *add(job: RowJob, target: Target, addition: Addition): Task<boolean> {
    this.slot ??= this.shards.takeSlot(addition.options.shards);
    this.rows.set(target.id, { target, addition, isFolded: false });
    const { affected } = yield* job.runOwn(this.shards.increment(target, this.slot, addition));
    return affected > 0;
  }

  /**
   * Brings a row up to date within the transaction. The other slots are read on a connection of the gateway's, since
   * the transaction's snapshot may be older than the watermark. False if the client may not do it.
   */
  *fold(job: RowJob, { id, key }: Target): Task<boolean> {
    const { site, side } = this.shards;
    const rights = yield* this.rights(job);
    if (rights.size === 0) return false;
    const own = this.rows.get(id);
    const fold = new Fold(
      site,
      side,
      key,
      side.stamps.filter(({ name }) => rights.has(name)),
    );
    const held = `(${own ? [WATERMARK, this.slot] : WATERMARK})`;
    this.hasFolded = true;
    const main = yield* job.runOwn(site.lock(key, side.counters, true));
    if (main.rows.length === 0) return true;
    const locked = yield* job.runOwn(fold.read(`AND slot IN ${held} ${site.dialect.rowLock}`));
    const reading = site.select(fold.read(`AND slot NOT IN ${held}`)).catch((error: unknown) => {
      throw new GatewayError('server-unreachable', `cannot read ${side.name.name}: ${messageOf(error)}`);
    });
    const move = fold.move([...locked.rows, ...(yield* awaitPromise(reading, this.waiter))]);
    if (move) yield* job.runOwn(move);
    if (own) own.isFolded = true;
    return true;
  }

  /** A rollback to a savepoint may have undone a fold. */
  doubtFolds(): void {
    for (const row of this.rows.values()) row.isFolded = false;
  }

  /** Some of its amounts may be committed by now. */
  announce(): void {
    const { writeBack } = this.shards;
    for (const { target, addition } of this.rows.values()) {
      writeBack.dues.add(target, addition.count);
      writeBack.schedule(addition.options.window_ms);
    }
  }

  /** Whether the transaction has committed or not: folding a row that has nothing does no harm. */
  end(): void {
    for (const { target, addition } of this.rows.values()) this.shards.writeBack.owe(target, addition, false);
    if (this.slot !== undefined) this.shards.releaseSlot(this.slot);
  }
}
