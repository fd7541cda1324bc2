import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import type { Ledger, LedgerOwner, Receipt } from './ledger.js';
import { addAmount, nameOf, type Parcel, type ParcelName, ParcelSet } from './parcel.js';
import type { RedisLink } from './redis-link.js';

const PREFIX = 'sluice:counters:v1:';
const REST_AFTER_FAILURE_MS = 1000;
const FIELDS_PER_COMMAND = 1000;

/** The arguments are an epoch, whether it is new, and then a command, a field and a value for each change. */
const RECORD = `
  if ARGV[2] == '1' then redis.call('HSET', KEYS[1], 'open:' .. ARGV[1], 1)
  elseif redis.call('HEXISTS', KEYS[1], 'open:' .. ARGV[1]) == 0 then return 0 end
  for i = 3, #ARGV, 3 do redis.call(ARGV[i], KEYS[1], ARGV[i + 1], ARGV[i + 2]) end
  return 1`;

/** Closes every epoch as it reads, so that a writer that is still alive cannot add to what has been taken over. */
const TAKE_OVER = `
  local all = redis.call('HGETALL', KEYS[1])
  for i = 1, #all, 2 do
    if string.sub(all[i], 1, 5) == 'open:' then redis.call('HDEL', KEYS[1], all[i]) end
  end
  return all`;

/** Redis gives these before a script's first write. */
const REFUSAL = /\b(?:OOM|READONLY|MISCONF|LOADING|BUSY|NOAUTH|NOPERM|NOREPLICAS|MASTERDOWN|WRONGTYPE)\b/;

type Field = readonly [kind: 'amount' | 'stamp' | 'failure', ParcelName, column?: string];

function fieldOf(kind: Field[0], parcel: Parcel, column?: string): string {
  return JSON.stringify(column === undefined ? [kind, nameOf(parcel)] : [kind, nameOf(parcel), column]);
}

function parcelsOf(hash: readonly string[]): Parcel[] {
  const parcels = new ParcelSet();
  for (let at = 0; at < hash.length; at += 2) {
    const [field = '', value = ''] = [hash[at], hash[at + 1]];
    if (field.startsWith('open:')) continue;
    const [kind, name, column = '']: Field = JSON.parse(field);
    const parcel = parcels.named(name);
    if (kind === 'amount') addAmount(parcel, column, BigInt(value));
    else if (kind === 'stamp') parcel.stamps.set(column, JSON.parse(value));
    else parcel.failure = JSON.parse(value);
  }
  return [...parcels.values()].sort((a, b) => a.batch - b.batch);
}

/** The ledger of the `redis` strategy: one hash, so that an eviction or an older snapshot never shows half a change. */
export class RedisLedger implements Ledger {
  isLoaded = false;
  private readonly key: string;
  private owner: LedgerOwner | undefined;
  private openEpoch: string | undefined;
  private failedAt = Number.NEGATIVE_INFINITY;
  private loading: Promise<void> | undefined;

  constructor(
    id: string,
    private readonly link: RedisLink,
    private readonly log: Logger,
  ) {
    this.key = PREFIX + id;
  }

  get isWritable(): boolean {
    return this.isLoaded && this.link.redis !== undefined && performance.now() - this.failedAt >= REST_AFTER_FAILURE_MS;
  }

  async load(owner: LedgerOwner): Promise<void> {
    this.owner = owner;
    this.link.onReady.add(this.takeOver);
    await this.link.open();
    if (!this.loading) this.takeOver();
    await this.loading;
  }

  record(parcels: readonly Parcel[], done: (receipt: Receipt) => void): void {
    const { redis } = this.link;
    const epoch = parcels[0]?.epoch;
    if (!redis || epoch === undefined) {
      done('refused');
      return;
    }
    const changes = [epoch, epoch === this.openEpoch ? '0' : '1'];
    this.openEpoch = epoch;
    for (const parcel of parcels) {
      const { amounts, stamps } = parcel;
      for (const [column, units] of amounts) changes.push('HINCRBY', fieldOf('amount', parcel, column), String(units));
      for (const [column, stamp] of stamps)
        changes.push('HSET', fieldOf('stamp', parcel, column), JSON.stringify(stamp));
    }
    redis.call('EVAL', [RECORD, 1, this.key, ...changes]).then(
      (isOpen) => done(isOpen === 1 ? 'recorded' : 'refused'),
      (error: Error) => {
        const isAnswer = error.name === 'ReplyError';
        if (this.isWritable)
          this.log.warn({ cause: error.message }, 'Redis took no increment, so increments use merge');
        if (isAnswer) this.failedAt = performance.now();
        else this.link.reset();
        this.link.leaveIfReplica(error);
        done(isAnswer && REFUSAL.test(error.message) ? 'refused' : 'unknown');
      },
    );
  }

  async keep(parcel: Parcel): Promise<void> {
    await this.connected().hset(this.key, fieldOf('failure', parcel), JSON.stringify(parcel.failure));
  }

  /** Half a parcel that is left behind does no harm, since its marker or floor covers it. */
  async strike(parcels: readonly Parcel[]): Promise<void> {
    const fields = parcels.flatMap((parcel) => [
      ...[...parcel.amounts.keys()].map((column) => fieldOf('amount', parcel, column)),
      ...[...parcel.stamps.keys()].map((column) => fieldOf('stamp', parcel, column)),
      ...(parcel.failure ? [fieldOf('failure', parcel)] : []),
    ]);
    for (let at = 0; at < fields.length; at += FIELDS_PER_COMMAND) {
      await this.connected().hdel(this.key, ...fields.slice(at, at + FIELDS_PER_COMMAND));
    }
  }

  /** Redis's own `appendfsync` decides. A reply shows that it has taken the commands before it. */
  async sync(): Promise<void> {}

  async close(): Promise<void> {
    this.link.onReady.delete(this.takeOver);
    this.owner = undefined;
  }

  async remove(): Promise<void> {
    await this.close();
    await this.connected().del(this.key);
  }

  private connected(): Redis {
    const { redis, trouble } = this.link;
    if (redis) return redis;
    throw new Error(`cannot use Redis: ${trouble}`);
  }

  /** A new connection calls `takeOver` by itself. */
  private retryTakeOver(cause: Error): void {
    if (!this.link.leaveIfReplica(cause)) this.takeOver();
  }

  private readonly takeOver = (): void => {
    this.loading = this.link.redis
      ?.eval(TAKE_OVER, 1, this.key)
      .then((hash) => {
        this.owner?.adopt(parcelsOf(hash as string[]));
        this.isLoaded = true;
      })
      .catch((error: Error) => {
        this.log.warn({ cause: error.message }, 'cannot read the increments that Redis holds');
        setTimeout(() => this.owner && this.retryTakeOver(error), 5 * REST_AFTER_FAILURE_MS).unref();
      });
  };
}
