import { type EngineValues, valueOrDefault } from '../config/engine-values.js';
import { SpillAccount } from '../spill/account.js';
import { type Frame, SpillFile } from '../spill/file.js';
import { SpillSpace } from '../spill/space.js';
import type { SharedResults } from './shared-results.js';

export const PAGE_BYTES = 64 * 1024;
const PAGES_IN_A_MB = (1024 * 1024) / PAGE_BYTES;
const MOST_UNWRITTEN_PAGES = 32;

/** The bytes of one reply. They are written once, and then read by any number of clients at their own pace. */
export class Pages {
  /** The disk has refused a page. Those at hand can still be read. */
  private isFull = false;
  private readonly pages: (Buffer | Frame)[] = [];
  private readonly mostInMemory: number;
  private readonly file: SpillFile | undefined;
  private page: Buffer | undefined;
  private filled = 0;
  private unwritten = 0;
  private heldBytes = 0;

  /** `onCaughtUp`: it is no longer behind. */
  constructor(
    private readonly all: SharedResults,
    values: EngineValues,
    private readonly onCaughtUp: () => void,
  ) {
    this.mostInMemory = valueOrDefault(values, 'cte.cte-max-queue-size');
    if (!values['experimental.spill-enabled'] || !values['experimental.spill-reuse-tablescan']) return;
    const threshold = valueOrDefault(values, 'experimental.spill-threshold-reuse-tablescan') * PAGES_IN_A_MB;
    this.mostInMemory = Math.min(this.mostInMemory, threshold);
    this.file = new SpillFile(SpillSpace.of(all.config), new SpillAccount(values));
  }

  get count(): number {
    return this.pages.length;
  }

  /** The disk has not kept up, so no more should be added for now. */
  get isBehind(): boolean {
    return this.unwritten > MOST_UNWRITTEN_PAGES;
  }

  /** False if there is no room for it. */
  append(chunk: Buffer, from: number, to: number): boolean {
    for (let at = from; at < to; ) {
      if (this.isFull || !(this.page || this.file || this.fitsMemory)) return false;
      this.page ??= Buffer.allocUnsafeSlow(PAGE_BYTES);
      const copied = chunk.copy(this.page, this.filled, at, to);
      at += copied;
      this.filled += copied;
      if (this.filled === PAGE_BYTES) this.turn(this.page);
    }
    return true;
  }

  end(): void {
    if (this.page) this.turn(Buffer.from(this.page.subarray(0, this.filled)));
  }

  read(index: number): Buffer | Promise<Buffer> {
    const page = this.pages[index] as Buffer | Frame;
    return Buffer.isBuffer(page) ? page : (this.file as SpillFile).read(page);
  }

  free(): void {
    this.hold(-this.heldBytes);
    this.pages.length = 0;
    this.page = undefined;
    void this.file?.remove();
  }

  /** One page costs less than a socket's buffers, so large results never crowd a small one out. */
  private get fitsMemory(): boolean {
    return this.count < this.mostInMemory && (this.count === 0 || this.all.hasRoom);
  }

  private turn(page: Buffer): void {
    if (this.file && !this.fitsMemory) void this.spill(this.file, page, this.count);
    this.pages.push(page);
    this.hold(page.length);
    this.page = undefined;
    this.filled = 0;
  }

  private async spill(file: SpillFile, page: Buffer, index: number): Promise<void> {
    this.unwritten++;
    const frame = await file.append(page).catch(() => undefined);
    this.isFull ||= frame === undefined;
    if (frame && this.pages[index] === page) {
      this.pages[index] = frame;
      this.hold(-page.length);
    }
    if (--this.unwritten === MOST_UNWRITTEN_PAGES) this.onCaughtUp();
  }

  private hold(bytes: number): void {
    this.heldBytes += bytes;
    this.all.heldBytes += bytes;
  }
}
