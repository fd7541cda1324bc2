import type { Logger } from 'pino';
import type { LiveConfig } from '../../config/config.js';
import type { ClientActivity, StatementRun } from '../activity.js';
import { Serial } from '../serial.js';
import { entryOf } from './entry.js';
import { Segments } from './segments.js';

const FLUSH_AFTER_MS = 200;
const PRUNE_EVERY_MS = 60_000;
const MAX_BUFFERED_LENGTH = 16 * 1024 * 1024;

/** Keeps the statements that were slow, waited, failed, spilled or were rerun. When the disk fails or lags, entries are dropped. */
export class QueryLog {
  written = 0;
  dropped = 0;
  /** The system's code for the last write, if it failed. */
  lastError: string | undefined = undefined;
  private lines: string[] = [];
  private bufferedLength = 0;
  private flushTimer: NodeJS.Timeout | undefined = undefined;
  private closed = false;
  private readonly disk = new Serial();
  private readonly pruneTimer = setInterval(() => void this.prune(), PRUNE_EVERY_MS).unref();

  private constructor(
    private readonly segments: Segments,
    private readonly config: LiveConfig,
    private readonly log: Logger,
  ) {}

  static async open(directory: string, config: LiveConfig, log: Logger): Promise<QueryLog> {
    const queryLog = new QueryLog(await Segments.open(directory), config, log);
    await queryLog.prune();
    return queryLog;
  }

  readonly idOf = (sequence: number): string => String(this.segments.firstId + BigInt(sequence));

  consider(client: ClientActivity, run: StatementRun, durationMs: number): void {
    const { minDurationMs, redactLiterals } = this.config().queryLog;
    if (durationMs < minDurationMs && run.queuedMs === 0 && run.error === undefined && !isRemarkable(run)) return;
    if (this.bufferedLength >= MAX_BUFFERED_LENGTH || this.closed) {
      this.dropped++;
      return;
    }
    const entry = entryOf(client, run, { idOf: this.idOf, durationMs, redact: redactLiterals });
    const line = `${JSON.stringify(entry)}\n`;
    this.lines.push(line);
    this.bufferedLength += line.length;
    this.flushTimer ??= setTimeout(() => void this.disk.run(() => this.flush()), FLUSH_AFTER_MS).unref();
  }

  /** The files hold every entry made so far, and do not change while `read` runs. */
  withFiles(read: (files: readonly string[]) => Promise<void>): Promise<void> {
    return this.disk.run(async () => {
      await this.flush();
      await read(await this.segments.files());
    });
  }

  prune(): Promise<void> {
    return this.disk.run(() => this.pruneNow());
  }

  close(): Promise<void> {
    this.closed = true;
    clearInterval(this.pruneTimer);
    return this.disk.run(() => this.flush());
  }

  private async flush(): Promise<void> {
    const lines = this.lines;
    clearTimeout(this.flushTimer);
    this.flushTimer = undefined;
    this.lines = [];
    this.bufferedLength = 0;
    if (lines.length === 0) return;
    try {
      const isFull = await this.segments.append(lines.join(''));
      this.written += lines.length;
      this.lastError = undefined;
      if (isFull) await this.pruneNow();
    } catch (error) {
      if (this.lastError === undefined) this.log.error({ err: error }, 'cannot write the query log: dropping entries');
      this.lastError = (error as NodeJS.ErrnoException).code ?? 'unknown';
      this.dropped += lines.length;
    }
  }

  private async pruneNow(): Promise<void> {
    try {
      await this.segments.prune(this.config().queryLog.retentionMs);
    } catch (error) {
      this.log.warn({ err: error }, 'cannot prune the query log');
    }
  }
}

function isRemarkable({ detour, spill }: StatementRun): boolean {
  return spill !== undefined || detour?.reason !== undefined || detour?.wouldHave !== undefined;
}
