import { appendFile, mkdir, readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';

/** The format's version, the process's first query id, and a count within that process. */
const SEGMENT_NAME = /^v1-(\d{19})-\d{9}\.jsonl$/;
const SEGMENT_BYTES = 8 * 1024 * 1024;
const SEGMENT_AGE_MS = 24 * 3600 * 1000;
export const MAX_LOG_BYTES = 256 * 1024 * 1024;
const IDS_PER_MS = 10n ** 6n;
const IDS_PER_PROCESS = 10n ** 13n;

/**
 * The log's files: one JSON object a line, only ever appended to. A crash or a full disk may cut a line short, so
 * nothing is appended after either, and readers skip that line. The caller makes one call at a time.
 */
export class Segments {
  private count = 0;
  private bytes = 0;
  private firstWriteAt = 0;

  private constructor(
    private readonly directory: string,
    /** Above every id of earlier processes, even if the clock was set back. */
    readonly firstId: bigint,
  ) {}

  static async open(directory: string): Promise<Segments> {
    const newest = (await namesIn(directory)).at(-1) ?? '';
    const afterNewest = BigInt(SEGMENT_NAME.exec(newest)?.[1] ?? 0) + IDS_PER_PROCESS;
    const byClock = BigInt(Date.now()) * IDS_PER_MS;
    return new Segments(directory, byClock > afterNewest ? byClock : afterNewest);
  }

  /** Oldest first. */
  async files(): Promise<string[]> {
    return (await namesIn(this.directory)).map((name) => join(this.directory, name));
  }

  /** Says whether the segment is now full. */
  async append(lines: string): Promise<boolean> {
    if (this.bytes === 0) {
      this.firstWriteAt = Date.now();
      await mkdir(this.directory, { recursive: true, mode: 0o700 });
    }
    try {
      await appendFile(this.current, lines, { mode: 0o600 });
    } catch (error) {
      this.advance();
      throw error;
    }
    this.bytes += Buffer.byteLength(lines);
    return this.bytes >= SEGMENT_BYTES;
  }

  /** Removes what is past the retention or the size limit. */
  async prune(retentionMs: number): Promise<void> {
    const isOld = this.bytes > 0 && Date.now() - this.firstWriteAt >= Math.min(SEGMENT_AGE_MS, retentionMs);
    if (isOld || this.bytes >= SEGMENT_BYTES) this.advance();
    try {
      // Even empty, the newest file's name tells the next process which ids are taken.
      await this.append('');
    } finally {
      await this.removeOld(retentionMs);
    }
  }

  private async removeOld(retentionMs: number): Promise<void> {
    let total = 0;
    for (const [index, file] of (await this.files()).reverse().entries()) {
      const { size, mtimeMs } = await stat(file);
      total += size;
      const expired = size === 0 || total > MAX_LOG_BYTES || Date.now() - mtimeMs > retentionMs;
      if (expired && index > 0) await rm(file, { force: true });
    }
  }

  private get current(): string {
    const name = `v1-${String(this.firstId).padStart(19, '0')}-${String(this.count).padStart(9, '0')}.jsonl`;
    return join(this.directory, name);
  }

  private advance(): void {
    this.count++;
    this.bytes = 0;
  }
}

async function namesIn(directory: string): Promise<string[]> {
  const names = await readdir(directory).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return [];
    throw error;
  });
  return names.filter((name) => SEGMENT_NAME.test(name)).sort();
}
