import { ReplySpool } from '../spill/reply-spool.js';
import { BLOCK_BYTES } from '../spill/spool.js';
import { ByteWriter } from './byte-writer.js';
import type { OutputOwner } from './output-owner.js';

/** The replies of a statement that may start over. Past `mostBytes` they go to disk, or can be held no longer. */
export class HeldOutput {
  /** Most results are small, and never need a spool. */
  readonly small = new ByteWriter();
  spool: ReplySpool | undefined = undefined;
  private spills = false;

  constructor(
    private readonly owner: OutputOwner,
    private readonly mostBytes: number,
  ) {}

  get memoryBytes(): number {
    return this.spool?.memoryBytes ?? this.small.length;
  }

  get overflows(): boolean {
    const { spool } = this;
    return spool !== undefined && (this.spills ? spool.failure !== undefined : spool.length > this.mostBytes);
  }

  append(chunk: Buffer, from: number, to: number): void {
    if (this.spool) this.spool.push(chunk, from, to);
    else if (this.small.bytes(chunk, from, to).length > Math.min(BLOCK_BYTES, this.mostBytes)) this.grow();
  }

  private grow(): void {
    const { owner } = this;
    const { spills, readAheadBytes } = owner.limits();
    const limits = { memoryBytes: this.mostBytes, readAheadBytes };
    const bytes = this.small.take();
    this.spills = spills;
    this.spool = new ReplySpool(limits, owner.wake);
    if (spills) this.spool.limit(limits, owner.newDisk());
    this.spool.push(bytes, 0, bytes.length);
  }
}
