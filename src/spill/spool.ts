import type { GatewayError } from '../errors.js';
import type { Segments, Stored } from './segments.js';

export const BLOCK_BYTES = 128 * 1024;
/** What the reader takes next stays in memory, or is fetched back ahead of time. */
const FRONT_BYTES = 2 * BLOCK_BYTES;

export interface SpoolLimits {
  readonly memoryBytes: number;
  /** May be in memory on top of that: on its way to disk, or else waiting for the reader. */
  readonly readAheadBytes: number;
}

interface Block {
  readonly start: number;
  /** Less than it holds, once the spool has been truncated inside it. */
  size: number;
  bytes: Buffer | undefined;
  stored: Stored | undefined;
  isGone: boolean;
  next: Block | undefined;
}

/** A first-in, first-out stream of bytes. Given a disk, it moves its newest bytes there past a bound on memory. */
export class Spool {
  /** Counted from its start: how much has been added, and how much taken. */
  length = 0;
  taken = 0;
  memoryBytes = 0;
  /** The disk takes no more. Nothing is lost: what it refused is still in memory. */
  failure: GatewayError | undefined = undefined;
  /** Bytes that were on disk are lost. */
  damage: GatewayError | undefined = undefined;
  private disk: Segments | undefined;
  private first: Block | undefined;
  private last: Block | undefined;
  /** In memory and not being written, the oldest first. */
  private resident: Block[] = [];
  private filling: Buffer | undefined;
  private filled = 0;
  private writingBytes = 0;

  /** `onProgress`: a write or a read has ended. */
  constructor(
    private limits: SpoolLimits,
    public onProgress: () => void,
  ) {}

  get isEmpty(): boolean {
    return this.taken === this.length;
  }

  /** The writer should wait. `push` takes more all the same. */
  get isFull(): boolean {
    const { memoryBytes, readAheadBytes } = this.limits;
    if (this.disk && !this.failure) return this.writingBytes > readAheadBytes;
    return this.memoryBytes > memoryBytes + readAheadBytes;
  }

  limit(limits: SpoolLimits, disk: Segments | undefined): void {
    this.limits = limits;
    this.disk = disk;
    this.evict();
  }

  push(chunk: Buffer, from: number, to: number): void {
    for (let at = from; at < to; ) {
      this.filling ??= Buffer.allocUnsafeSlow(BLOCK_BYTES);
      const copied = chunk.copy(this.filling, this.filled, at, to);
      at += copied;
      this.filled += copied;
      this.length += copied;
      this.memoryBytes += copied;
      if (this.filled < BLOCK_BYTES) return;
      this.seal();
      this.evict();
    }
  }

  /** Undefined: it is empty, or its next bytes are on their way from disk. */
  take(): Buffer | undefined {
    if (!this.first) this.seal();
    const block = this.first;
    if (!block?.bytes) return undefined;
    const bytes = block.bytes.subarray(0, block.size);
    this.taken += block.size;
    this.first = block.next;
    if (!this.first) this.last = undefined;
    if (this.resident[0] === block) this.resident.shift();
    this.drop(block);
    this.prefetch();
    return bytes;
  }

  /** All that it holds, without taking it. Undefined: some of it is on disk. */
  peek(): Buffer[] | undefined {
    this.seal();
    const blocks: Buffer[] = [];
    for (let block = this.first; block; block = block.next) {
      if (!block.bytes) return undefined;
      blocks.push(block.bytes.subarray(0, block.size));
    }
    return blocks;
  }

  /** Drops what follows `length`, which must not have been taken. */
  truncate(length: number): void {
    if (length >= this.length) return;
    this.seal();
    this.last = undefined;
    for (let block = this.first; block; block = block.next) {
      if (block.start < length) this.last = block;
      else this.drop(block);
    }
    if (this.last) Object.assign(this.last, { size: length - this.last.start, next: undefined });
    else this.first = undefined;
    this.resident = this.resident.filter(({ isGone }) => !isGone);
    this.length = length;
  }

  close(): void {
    this.truncate(this.taken);
  }

  private seal(): void {
    if (!this.filling) return;
    const size = this.filled;
    const bytes = this.filling.subarray(0, size);
    const block: Block = { start: this.length - size, size, bytes, stored: undefined, isGone: false, next: undefined };
    if (this.last) this.last.next = block;
    else this.first = block;
    this.last = block;
    this.resident.push(block);
    this.filling = undefined;
    this.filled = 0;
  }

  private drop(block: Block): void {
    this.memoryBytes -= block.bytes?.length ?? 0;
    block.stored?.release();
    block.bytes = block.stored = undefined;
    block.isGone = true;
  }

  private evict(): void {
    const { disk, resident } = this;
    if (!disk || this.failure) return;
    let excess = this.memoryBytes - this.writingBytes - this.limits.memoryBytes;
    let from = resident.length;
    for (; excess > 0 && from > 0 && !this.isInFront(resident[from - 1] as Block); from--) excess -= BLOCK_BYTES;
    for (const block of resident.splice(from)) void this.write(block, block.bytes as Buffer, disk);
  }

  private async write(block: Block, bytes: Buffer, disk: Segments): Promise<void> {
    this.writingBytes += bytes.length;
    try {
      const stored = await disk.store(bytes);
      if (block.isGone || this.isInFront(block)) {
        stored.release();
      } else {
        this.memoryBytes -= bytes.length;
        block.bytes = undefined;
        block.stored = stored;
      }
    } catch (error) {
      this.failure ??= error as GatewayError;
    }
    this.writingBytes -= bytes.length;
    this.onProgress();
  }

  private prefetch(): void {
    for (let block = this.first; block && this.isInFront(block); block = block.next) {
      if (block.stored) void this.read(block, block.stored);
    }
  }

  private async read(block: Block, stored: Stored): Promise<void> {
    block.stored = undefined;
    try {
      const bytes = await stored.read();
      if (block.isGone) return;
      block.bytes = bytes;
      this.memoryBytes += bytes.length;
    } catch (error) {
      if (!block.isGone) this.damage ??= error as GatewayError;
    } finally {
      stored.release();
    }
    this.onProgress();
  }

  private isInFront({ start }: Block): boolean {
    return start - this.taken < FRONT_BYTES;
  }
}
