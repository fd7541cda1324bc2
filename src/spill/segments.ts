import type { SpillAccount } from './account.js';
import { type Frame, SpillFile } from './file.js';
import type { SpillSpace } from './space.js';

const SEGMENT_BYTES = 64 * 1024 * 1024;

/** Bytes on disk, until `release` is called once. */
export interface Stored {
  read(): Promise<Buffer>;
  release(): void;
}

class Segment {
  bytes = 0;
  /** Frames that have not been released. The file goes with the last. */
  users = 0;

  constructor(readonly file: SpillFile) {}

  release(): void {
    if (--this.users === 0) void this.file.remove();
  }
}

class StoredFrame implements Stored {
  constructor(
    private readonly segment: Segment,
    private readonly frame: Frame,
  ) {}

  read(): Promise<Buffer> {
    return this.segment.file.read(this.frame);
  }

  release(): void {
    this.segment.release();
  }
}

/** Spreads a stream over several files, so that it uses every spill path and gives space back as it is read. */
export class Segments {
  private latest: Segment | undefined;

  /** `account`: of the query that is writing at the moment. */
  constructor(
    private readonly space: SpillSpace,
    private readonly account: () => SpillAccount,
  ) {}

  async store(bytes: Buffer): Promise<Stored> {
    const segment = this.segmentFor(this.account());
    segment.users++;
    segment.bytes += bytes.length;
    try {
      return new StoredFrame(segment, await segment.file.append(bytes));
    } catch (error) {
      segment.release();
      throw error;
    }
  }

  private segmentFor(account: SpillAccount): Segment {
    const { latest } = this;
    // A query near its quota gets room back only when a whole file has been read.
    const mostBytes = Math.min(SEGMENT_BYTES, account.mostBytes / 8);
    if (latest?.file.account === account && latest.users > 0 && latest.bytes < mostBytes) return latest;
    this.latest = new Segment(new SpillFile(this.space, account));
    return this.latest;
  }
}
