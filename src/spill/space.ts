import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { LiveConfig } from '../config/config.js';
import { valueOrDefault } from '../config/engine-values.js';
import { showSize } from '../config/quantities.js';
import { GatewayError } from '../errors.js';
import { Fifo } from '../pool/fifo.js';
import type { SpillAccount } from './account.js';
import { Codec } from './codec.js';
import { makeOwnFolder, ownFolder, roomOnDisk, sweep } from './folders.js';

const SWEEP_EVERY_MS = 60_000;
const THRESHOLD = 'experimental.spiller-max-used-space-threshold';
const spaces = new WeakMap<LiveConfig, SpillSpace>();

/** One gateway's room on disk: its folders, its budget and its turns at writing. */
export class SpillSpace {
  /** In the gateway's own files. */
  bytes = 0;
  files = 0;
  readonly totals = { writtenBytes: 0, files: 0, failures: 0 };
  /** Engines that spill by themselves. Each tells how much of the budget it takes at the moment. */
  readonly engines = new Set<() => number>();
  private readonly usedPaths = new Set<string>();
  private readonly waitingWrites = new Fifo<() => void>();
  private writing = 0;
  private turn = 0;
  private log: Logger | undefined;
  private timer: NodeJS.Timeout | undefined;
  private lastWarning: string | undefined;

  private constructor(private readonly config: LiveConfig) {}

  /** The budget is the node's, so all that read one configuration share one space. */
  static of(config: LiveConfig): SpillSpace {
    const space = spaces.get(config) ?? new SpillSpace(config);
    spaces.set(config, space);
    return space;
  }

  /** What `experimental.max-spill-per-node` still allows. */
  get freeBytes(): number {
    let free = this.mostBytes - this.bytes;
    for (const taken of this.engines) free -= taken();
    return Math.max(0, free);
  }

  /** Removes what crashed gateways have left, now and from time to time. */
  async open(log: Logger): Promise<void> {
    this.log = log;
    this.timer = setInterval(() => void this.sweep(), SWEEP_EVERY_MS).unref();
    await this.sweep();
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    await Promise.allSettled([...this.usedPaths].map((path) => rm(ownFolder(path), { recursive: true, force: true })));
  }

  /** This process's private folder in the next path that is under the disk threshold. Throws if there is none. */
  async chooseFolder(): Promise<{ readonly folder: string; readonly roomBytes: number }> {
    const { paths } = this;
    const first = this.turn++;
    let failure: unknown;
    for (let tried = 0; tried < paths.length; tried++) {
      const path = paths[(first + tried) % paths.length] as string;
      try {
        const folder = await makeOwnFolder(path);
        this.usedPaths.add(path);
        return { folder, roomBytes: await this.roomIn(folder) };
      } catch (error) {
        failure = error;
      }
    }
    throw this.failure(failure);
  }

  /** Throws if there is none. */
  async roomIn(folder: string): Promise<number> {
    const threshold = valueOrDefault(this.config().engine, THRESHOLD);
    const room = await roomOnDisk(folder, threshold);
    if (room > 0) return room;
    throw new GatewayError('storage-failure', `cannot spill: the disk is fuller than ${THRESHOLD} (${threshold})`);
  }

  newCodec(): Codec {
    const { engine } = this.config();
    return new Codec(
      valueOrDefault(engine, 'experimental.spill-compression-enabled'),
      valueOrDefault(engine, 'experimental.spill-encryption-enabled'),
    );
  }

  /** Throws if either quota has no room for them. */
  charge(account: SpillAccount, bytes: number): void {
    if (account.bytes + bytes > account.mostBytes) throw overQuota('query-max-spill-per-node', account.mostBytes);
    if (bytes > this.freeBytes) throw overQuota('max-spill-per-node', this.mostBytes);
    account.bytes += bytes;
    this.bytes += bytes;
  }

  refund(account: SpillAccount, bytes: number): void {
    account.bytes -= bytes;
    this.bytes -= bytes;
  }

  /** Runs `write` as one of `experimental.spiller-threads`. */
  async inTurn<Result>(write: () => Promise<Result>): Promise<Result> {
    if (this.writing < this.threads) this.writing++;
    else await new Promise<void>((resolve) => this.waitingWrites.push(resolve));
    try {
      return await write();
    } finally {
      this.writing--;
      for (; this.waitingWrites.length > 0 && this.writing < this.threads; this.writing++)
        this.waitingWrites.shift()?.();
    }
  }

  /** Counts and logs it, and returns the error for a client, which names no file. */
  failure(cause: unknown, doing: 'write' | 'read' = 'write'): GatewayError {
    const { code = 'it is damaged', message } = cause as NodeJS.ErrnoException;
    const error =
      cause instanceof GatewayError
        ? cause
        : new GatewayError('storage-failure', `cannot ${doing} a file in experimental.spiller-spill-path: ${code}`);
    this.totals.failures++;
    if (error.message !== this.lastWarning) this.log?.warn({ cause: message }, error.message);
    this.lastWarning = error.message;
    return error;
  }

  private get paths(): readonly string[] {
    const { engine, dataDir } = this.config();
    const listed = engine['experimental.spiller-spill-path'];
    return listed?.length ? listed : [join(dataDir, 'spill')];
  }

  private get mostBytes(): number {
    return valueOrDefault(this.config().engine, 'experimental.max-spill-per-node');
  }

  private get threads(): number {
    return valueOrDefault(this.config().engine, 'experimental.spiller-threads');
  }

  private async sweep(): Promise<void> {
    this.lastWarning = undefined;
    for (const path of new Set([...this.paths, ...this.usedPaths])) {
      try {
        const folders = await sweep(path);
        if (folders.length > 0) this.log?.info({ path, folders }, 'removed the spill files of gateways that have died');
      } catch (error) {
        this.log?.warn({ err: error, path }, 'cannot remove old spill files');
      }
    }
  }
}

function overQuota(property: string, bytes: number): GatewayError {
  return new GatewayError('limit-exceeded', `cannot spill more than experimental.${property} (${showSize(bytes)})`);
}
