import { randomUUID } from 'node:crypto';
import { type FileHandle, open, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { GatewayError } from '../errors.js';
import type { SpillAccount } from './account.js';
import type { Codec } from './codec.js';
import type { SpillSpace } from './space.js';

/** Others fill the disk too, so what was free is trusted only this far. */
const CHECK_DISK_EVERY_BYTES = 8 * 1024 * 1024;

/** Where the bytes of one `append` are. */
export interface Frame {
  readonly position: number;
  readonly length: number;
}

/**
 * A temporary file of frames. Any number of readers may read the frames that have been written, in any order, while
 * more are added. It is made at the first `append`, and only this object can read it. Every failure is a
 * `GatewayError` that names a property.
 */
export class SpillFile {
  private readonly codec: Codec;
  private opened: { readonly path: string; readonly handle: FileHandle } | undefined;
  private size = 0;
  private charged = 0;
  private roomBytes = 0;
  private lastWrite: Promise<unknown> = Promise.resolve();
  private removal: Promise<void> | undefined;

  constructor(
    private readonly space: SpillSpace,
    readonly account: SpillAccount,
  ) {
    this.codec = space.newCodec();
  }

  /** Frames are written in order. After a failure the earlier ones can be read, and every later one fails too. */
  append(bytes: Buffer): Promise<Frame> {
    const written = this.lastWrite.then(() => this.space.inTurn(() => this.write(bytes)));
    this.lastWrite = written;
    return written;
  }

  async read({ position, length }: Frame): Promise<Buffer> {
    if (this.removal || !this.opened) throw removed();
    try {
      const stored = Buffer.allocUnsafeSlow(length);
      const { bytesRead } = await this.opened.handle.read(stored, 0, length, position);
      if (bytesRead < length) throw new Error(`${this.opened.path} has been cut short`);
      return await this.codec.decode(stored, position);
    } catch (error) {
      throw this.space.failure(error, 'read');
    }
  }

  /** Writes that have not begun are given up. It never fails. */
  remove(): Promise<void> {
    this.removal ??= Promise.allSettled([this.lastWrite]).then(async () => {
      if (!this.opened) return;
      const { handle, path } = this.opened;
      await Promise.allSettled([handle.close(), rm(path, { force: true })]);
      this.space.refund(this.account, this.charged);
      this.space.files--;
    });
    return this.removal;
  }

  private async write(bytes: Buffer): Promise<Frame> {
    if (this.removal) throw removed();
    const { space, account, size: position } = this;
    const { handle, path } = this.opened ?? (await this.create());
    try {
      const stored = await this.codec.encode(bytes, position);
      const { length } = stored;
      if (this.roomBytes <= 0) this.roomBytes = Math.min(await space.roomIn(dirname(path)), CHECK_DISK_EVERY_BYTES);
      space.charge(account, length);
      this.charged += length;
      // The file's own position is its end, since reads name theirs. This call also repeats a short write.
      await handle.writeFile(stored);
      this.size += length;
      this.roomBytes -= length;
      account.writtenBytes += length;
      space.totals.writtenBytes += length;
      return { position, length };
    } catch (error) {
      throw space.failure(error);
    }
  }

  private async create(): Promise<NonNullable<SpillFile['opened']>> {
    const { space } = this;
    const path = join((await space.chooseFolder()).folder, `${randomUUID()}.spill`);
    const handle = await open(path, 'wx+', 0o600).catch((error: unknown) => {
      throw space.failure(error);
    });
    this.opened = { path, handle };
    this.account.files++;
    space.files++;
    space.totals.files++;
    return this.opened;
  }
}

function removed(): GatewayError {
  return new GatewayError('storage-failure', 'the spill file has been removed');
}
