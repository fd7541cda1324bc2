import { closeSync, fdatasync, fsyncSync, openSync, renameSync, rmSync, writeFileSync, writeSync } from 'node:fs';
import { copyFile, mkdir, readFile, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import type { Logger } from 'pino';
import { Serial } from '../../../catalog/serial.js';
import { additionOf, decodeJournal, type Entry, encodeJournal, encodeLine } from './journal-format.js';
import type { Ledger, LedgerOwner, Receipt } from './ledger.js';
import { nameOf, type Parcel } from './parcel.js';

/** The file is written anew once it has grown by this much, and to twice what it must hold. */
const GROWTH_BYTES = 4 << 20;
const REST_AFTER_FAILURE_MS = 1000;

/** The ledger of the `window` strategy: a local file. Appends block, since each client's answer waits for them anyway. */
export class Journal implements Ledger {
  readonly isLoaded = true;
  private descriptor = -1;
  private length = 0;
  private syncedLength = 0;
  private rewriteAt = GROWTH_BYTES;
  private failedAt = Number.NEGATIVE_INFINITY;
  private found: Parcel[] = [];
  private owner: LedgerOwner | undefined;
  private readonly upkeep = new Serial();

  private constructor(
    private readonly file: string,
    private readonly log: Logger,
  ) {}

  static async open(file: string, log: Logger): Promise<Journal> {
    const journal = new Journal(file, log);
    await mkdir(dirname(file), { recursive: true, mode: 0o700 });
    const bytes = await readFile(file).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT') throw error;
    });
    if (!bytes) {
      journal.rewrite([]);
      return journal;
    }
    const { parcels, length, damagedLines } = decodeJournal(bytes, file);
    if (damagedLines > 0) {
      await copyFile(file, `${file}.damaged`);
      log.warn({ copy: `${file}.damaged`, damagedLines }, 'passing over damaged lines of a counter journal');
      journal.rewrite(parcels);
    } else {
      journal.descriptor = openSync(file, 'r+');
      journal.length = length;
    }
    journal.found = parcels;
    return journal;
  }

  get isWritable(): boolean {
    return performance.now() - this.failedAt >= REST_AFTER_FAILURE_MS;
  }

  async load(owner: LedgerOwner): Promise<void> {
    this.owner = owner;
    owner.adopt(this.found.splice(0));
  }

  record(parcels: readonly Parcel[], done: (receipt: Receipt) => void): void {
    let receipt: Receipt = 'recorded';
    try {
      this.append(parcels.map(additionOf));
    } catch (error) {
      this.onFailure(error);
      receipt = 'refused';
    }
    done(receipt);
  }

  async keep(parcel: Parcel): Promise<void> {
    this.append([['keep', nameOf(parcel), parcel.failure]]);
  }

  async strike(parcels: readonly Parcel[]): Promise<void> {
    this.append(parcels.map((parcel) => ['strike', nameOf(parcel)]));
  }

  sync(): Promise<void> {
    return this.upkeep.run(async () => {
      const { descriptor, length, owner } = this;
      if (descriptor < 0) return;
      try {
        // After a failure, a new file frees space, and holds what a failed sync may have dropped.
        if (owner && (length >= this.rewriteAt || this.syncedLength < 0)) return this.rewrite(owner.outstanding());
        if (length === this.syncedLength) return;
        await promisify(fdatasync)(descriptor);
        if (this.syncedLength >= 0) this.syncedLength = length;
      } catch (error) {
        this.onFailure(error);
        throw error;
      }
    });
  }

  async close(): Promise<void> {
    await this.sync().catch(() => {});
    await this.upkeep.run(async () => {
      if (this.descriptor >= 0) closeSync(this.descriptor);
      this.descriptor = -1;
    });
  }

  async remove(): Promise<void> {
    await this.close();
    await rm(this.file, { force: true });
  }

  /** The next line overwrites one that was cut short. What is left of that has no line end, so it never counts. */
  private append(entries: readonly Entry[]): void {
    const line = Buffer.from(encodeLine(entries));
    for (let done = 0; done < line.length; ) {
      done += writeSync(this.descriptor, line, done, line.length - done, this.length + done);
    }
    this.length += line.length;
  }

  /** It blocks, so that nothing is appended between the reading of the parcels and the change of files. */
  private rewrite(parcels: Iterable<Parcel>): void {
    const bytes = Buffer.from(encodeJournal(parcels));
    const draftFile = `${this.file}.new`;
    const draft = openSync(draftFile, 'w', 0o600);
    let outdated = draft;
    try {
      writeFileSync(draft, bytes);
      fsyncSync(draft);
      renameSync(draftFile, this.file);
      [outdated, this.descriptor] = [this.descriptor, draft];
    } catch (error) {
      rmSync(draftFile, { force: true });
      throw error;
    } finally {
      if (outdated >= 0) closeSync(outdated);
    }
    this.length = this.syncedLength = bytes.length;
    this.rewriteAt = 2 * bytes.length + GROWTH_BYTES;
    const directory = openSync(dirname(this.file), 'r');
    try {
      fsyncSync(directory);
    } finally {
      closeSync(directory);
    }
  }

  private onFailure(error: unknown): void {
    if (this.isWritable) this.log.warn({ err: error }, 'cannot write a counter journal, so increments use merge');
    this.failedAt = performance.now();
    this.syncedLength = -1;
  }
}
