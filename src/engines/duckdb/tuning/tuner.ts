import { stat } from 'node:fs/promises';
import type { DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import type { Logger } from 'pino';
import type { MemoryAmount } from '../../../admission/memory-pool.js';
import type { Config, LiveConfig } from '../../../config/config.js';
import { least } from '../../../config/memory-limits.js';
import type { SqlError } from '../../../errors.js';
import { SpillSpace } from '../../../spill/space.js';
import { Control } from './control.js';
import { instanceSettings } from './instance-settings.js';
import { type Load, loadOf, type Seat, type TunedClient } from './seat.js';
import { explainShortage } from './shortage.js';
import { limitsSpill, PATHS, spillLimit, whyNoSpill } from './spill.js';

/** DuckDB needs this much to commit and roll back. */
const LEAST_MEMORY = 16 * 2 ** 20;
/** DuckDB's own threshold. */
const CHECKPOINT_BYTES = 16 * 2 ** 20;
/** Beyond this, a checkpoint no longer waits for a moment when nothing runs. */
const OVERDUE_BYTES = 16 * CHECKPOINT_BYTES;
const REVIEW_MS = 1000;
/** No queue governs these, so they have no reservation, and they may need any amount. */
const MAINTENANCE = /^(CHECKPOINT|CREATE INDEX|ALTER|EXPORT|VACUUM|ANALYZE)/;

export interface TunerOptions {
  readonly file: string;
  readonly spillFolder: string;
  readonly config: LiveConfig;
  readonly log: Logger;
  /** What the instance may use in all. Undefined leaves that to DuckDB. */
  ceiling(): MemoryAmount | undefined;
  /** Settles when what DuckDB is working on now has ended. Undefined if there is nothing. */
  inFlight(): Promise<unknown> | undefined;
}

/**
 * Keeps an instance's settings in step with the file, and its one memory limit with the statements that run.
 *
 * A checkpoint that runs out of memory leaves DuckDB unusable. So from the first limited statement on, DuckDB starts
 * none by itself, and each one runs with the limit lifted.
 */
export class Tuner {
  private readonly clients = new Map<TunedClient, DuckDBConnection>();
  private readonly spillPaths: string;
  private configured: Config | undefined;
  private ceiling: MemoryAmount | undefined;
  private limitsSpill = false;
  private load: Load = { statements: 0, spillers: 0, bytes: undefined };
  private spill: MemoryAmount | undefined;
  private spilled = 0;
  /** Work under way for which the limit is lifted. */
  private unlimited = 0;
  private adjusted: Promise<void> = Promise.resolve();
  private adjustment: Promise<void> | undefined;
  private adjusting = 0;
  /** What is resident must be measured again. Not at every sweep, or a statement that fills a table would raise its own limit. */
  private isStale = false;
  private reconfigured: Promise<void> = Promise.resolve();
  private checkpoint: Promise<void> | undefined;
  private reviewedAt = 0;
  private progressAt = 0;
  private isClosed = false;

  private constructor(
    private readonly limits: Control,
    /** Apart, since a change of threads and a checkpoint take long. */
    private readonly settings: Control,
    private readonly options: TunerOptions,
  ) {
    this.spillPaths = String(options.config().engine[PATHS]);
  }

  static async start(instance: DuckDBInstance, options: TunerOptions): Promise<Tuner> {
    const tuner = new Tuner(new Control(await instance.connect()), new Control(await instance.connect()), options);
    SpillSpace.of(options.config).engines.add(tuner.spilledBytes);
    await Promise.all([tuner.reconfigure(), tuner.adjust()]);
    return tuner;
  }

  seat(client: TunedClient, connection: DuckDBConnection): Seat {
    this.clients.set(client, connection);
    return {
      client,
      run: <T>(command: string, work: () => Promise<T>): Promise<T> =>
        MAINTENANCE.test(command) ? this.maintain(work) : this.run(client, command, work),
      explain: (error: SqlError): SqlError => {
        const memory = least(client.memoryLimits()?.engine, this.ceiling) ?? this.othersLimits;
        return explainShortage(error, { memory, spill: this.spill, noSpill: client.whyNoSpill() });
      },
      leave: (): void => void this.clients.delete(client),
    };
  }

  async withoutLimit<T>(work: () => Promise<T>): Promise<T> {
    this.unlimited++;
    try {
      // Also one that has begun, and may still lower it.
      await (this.ownsCheckpoints || this.spill ? this.adjust() : this.adjusted);
      return await work();
    } finally {
      this.unlimited--;
    }
  }

  /** Call it several times a second. */
  sweep(now: number): void {
    if (this.isClosed) return;
    if (this.options.config() !== this.configured) void Promise.all([this.reconfigure(), this.adjust()]);
    this.reportProgress(now);
    if (!this.ownsCheckpoints && !this.watchesSpill && this.spilled === 0) return;
    const { statements, spillers, bytes } = this.currentLoad();
    const isDue = now - this.reviewedAt >= REVIEW_MS;
    const hasChanged = statements !== this.load.statements || spillers !== this.load.spillers;
    const mayBeSpilling = this.spilled > 0 || (this.watchesSpill && spillers > 0);
    if (bytes !== this.load.bytes || (this.watchesSpill && hasChanged) || (mayBeSpilling && isDue)) void this.adjust();
    if (isDue) this.reviewedAt = now;
    if (!isDue || !this.ownsCheckpoints) return;
    this.checkpoint ??= this.checkpointIfDue().finally(() => {
      this.checkpoint = undefined;
    });
  }

  /** Lifts the limit for the last checkpoint. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.unlimited++;
    await Promise.all([this.adjust(), this.reconfigured, this.checkpoint]);
    SpillSpace.of(this.options.config).engines.delete(this.spilledBytes);
    for (const { connection } of [this.limits, this.settings]) connection.closeSync();
  }

  private readonly spilledBytes = (): number => this.spilled;

  private get ownsCheckpoints(): boolean {
    return this.limits.has('checkpoint_threshold');
  }

  /** The file limits spill, or DuckDB still has a limit of ours. */
  private get watchesSpill(): boolean {
    return this.limitsSpill || this.spill !== undefined;
  }

  private get othersLimits(): MemoryAmount | undefined {
    const { bytes } = this.load;
    return bytes === undefined ? undefined : { bytes, cause: 'the query.max-memory limits of the running statements' };
  }

  private run<T>(client: TunedClient, command: string, work: () => Promise<T>): Promise<T> {
    const isLimited = client.memoryLimits() !== undefined;
    const isLowered = this.load.bytes !== undefined;
    this.isStale ||= isLimited || (isLowered && command === 'COMMIT');
    const isDue =
      this.isStale ||
      (client.isAdmitted() && (this.watchesSpill || client.whyNoSpill() !== undefined)) ||
      (isLowered && this.load.bytes !== this.currentLoad().bytes);
    if (isDue) void this.adjust();
    return this.adjusting > 0 ? this.adjusted.then(work) : work();
  }

  /** DuckDB would refuse a client's checkpoint beside ours. */
  private async maintain<T>(work: () => Promise<T>): Promise<T> {
    await this.checkpoint;
    return this.withoutLimit(work);
  }

  private currentLoad(): Load {
    const load = loadOf(this.clients.keys());
    if (this.unlimited === 0) return load;
    const maySpill = whyNoSpill(this.options.config().engine) === undefined;
    return { ...load, spillers: load.spillers + Number(maySpill), bytes: undefined };
  }

  private reconfigure(): Promise<void> {
    const { config, log, ceiling } = this.options;
    const { engine } = config();
    this.configured = config();
    this.ceiling = ceiling();
    this.isStale = true;
    this.limitsSpill = limitsSpill(engine);
    if (String(engine[PATHS]) !== this.spillPaths) {
      log.warn(`${PATHS}: For DuckDB the change needs a restart; until then it spills to ${this.options.spillFolder}.`);
    }
    this.reconfigured = this.reconfigured
      .then(() => this.settings.apply(instanceSettings(engine)))
      .catch((error: unknown) => log.error({ err: error }, 'DuckDB refused a setting'));
    return this.reconfigured;
  }

  /** Callers that come before the next adjustment begins share it. It never fails. */
  private adjust(): Promise<void> {
    if (this.adjustment) return this.adjustment;
    this.adjusting++;
    this.adjustment = this.adjusted
      .then(() => {
        this.adjustment = undefined;
        return this.applyLimits();
      })
      .catch((error: unknown) => this.options.log.warn({ err: error }, "cannot change DuckDB's limits"))
      .finally(() => this.adjusting--);
    this.adjusted = this.adjustment;
    return this.adjustment;
  }

  private async applyLimits(): Promise<void> {
    const { limits, options } = this;
    if (!this.ownsCheckpoints && this.currentLoad().bytes !== undefined) await this.takeOverCheckpoints();
    const { load: before, isStale } = this;
    this.isStale = false;
    const { resident, spilled } = await limits.usage();
    const load = this.currentLoad();
    const bytes = this.ownsCheckpoints ? load.bytes : undefined;
    const ceiling = this.ceiling && Math.max(this.ceiling.bytes, LEAST_MEMORY);
    this.load = { ...load, bytes };
    const above = (used: number): number | undefined =>
      bytes === undefined ? ceiling : Math.min(used + Math.max(bytes, LEAST_MEMORY), ceiling ?? Infinity);
    this.spilled = spilled;
    this.spill = await spillLimit(options.config, options.spillFolder, spilled, load);
    // Files that are over a new limit can only stop growing. If they have just grown, the next sweep tries again.
    const onDisk = this.spill && Math.max(this.spill.bytes, spilled);
    await limits.applySize('max_temp_directory_size', onDisk).catch(() => {});
    if (bytes === before.bytes && !isStale) return;
    await limits
      .applySize('memory_limit', above(resident))
      .catch(async () => limits.applySize('memory_limit', above((await limits.usage()).memory)));
  }

  private async takeOverCheckpoints(): Promise<void> {
    await this.limits.apply({ checkpoint_threshold: "'1000TB'" });
    const mayBeCheckpointing = this.options.inFlight();
    if (!mayBeCheckpointing) return;
    this.unlimited++;
    void mayBeCheckpointing.then(() => {
      this.unlimited--;
      if (!this.isClosed) void this.adjust();
    });
  }

  private async checkpointIfDue(): Promise<void> {
    const { size } = await stat(`${this.options.file}.wal`).catch(() => ({ size: 0 }));
    if (this.unlimited > 0 || size < (this.currentLoad().statements > 0 ? OVERDUE_BYTES : CHECKPOINT_BYTES)) return;
    // It fails while a transaction has changed rows, and is tried again.
    this.reconfigured = this.reconfigured
      .then(() => this.withoutLimit(() => this.settings.connection.run('CHECKPOINT')))
      .then(
        () => {},
        (error: unknown) => this.options.log.debug({ err: error }, 'no checkpoint for now'),
      );
    await this.reconfigured;
  }

  private reportProgress(now: number): void {
    const intervalMs = this.configured?.engine['task.info-update-interval'];
    if (intervalMs === undefined || now - this.progressAt < intervalMs) return;
    this.progressAt = now;
    for (const [client, connection] of this.clients) {
      const percent = client.isAdmitted() ? connection.progress.percentage : -1;
      if (percent >= 0) client.onProgress(percent);
    }
  }
}
