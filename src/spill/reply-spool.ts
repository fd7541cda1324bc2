import { Fifo } from '../pool/fifo.js';
import type { Plan } from '../statement/plan.js';
import { BLOCK_BYTES, Spool } from './spool.js';

const MOST_LASTING_BYTES = 64 * 1024;

/** A place between two rows. */
export interface RowMark {
  readonly at: number;
  /** The number of the packet that follows, in a protocol that numbers them. */
  readonly sequence: number;
}

/** If such a statement is a transaction by itself, an error may take the place of its last rows even after its end. */
export function isPlainRead(plans: readonly Plan[]): boolean {
  const plan = plans[0];
  if (plans.length !== 1 || !plan || plan.lastingEffect !== undefined) return false;
  return plan.facts.command === 'SELECT' && plan.facts.writeTables.length === 0;
}

/** A spool of replies. Where it has marks, it ends with a plain read whose result can be cut short. */
export class ReplySpool extends Spool {
  /** Where it was cut. Whatever is pushed beyond that is dropped, until `resume`. */
  cutAt: RowMark | undefined = undefined;
  private marks = new Fifo<RowMark>();
  private lasting: Buffer[] = [];
  private lastingBytes = 0;

  override get isFull(): boolean {
    return super.isFull && !(this.cutAt && this.length >= this.cutAt.at);
  }

  override push(chunk: Buffer, from: number, to: number): void {
    super.push(chunk, from, this.cutAt ? Math.min(to, from + this.cutAt.at - this.length) : to);
  }

  /** A row ends after `ahead` more bytes. */
  mark(ahead: number, sequence: number): void {
    const at = this.length + ahead;
    if (this.cutAt || at - (this.marks.last?.at ?? -BLOCK_BYTES) < BLOCK_BYTES) return;
    this.forgetTakenMarks();
    this.marks.push({ at, sequence });
  }

  /** This message is no part of the result, so a cut must not lose it. */
  keep(message: Buffer): void {
    if (!this.cutAt && this.marks.length === 0) return;
    this.lasting.push(Buffer.from(message));
    this.lastingBytes += message.length;
    if (this.lastingBytes > MOST_LASTING_BYTES) this.marks = new Fifo();
  }

  /** Drops the rows after the first mark that has not been taken. False if there is none. */
  cut(): boolean {
    this.forgetTakenMarks();
    const mark = this.marks.first;
    if (!mark) return false;
    this.marks = new Fifo();
    this.cutAt = mark;
    this.truncate(mark.at);
    return true;
  }

  /** Goes on after a cut, with these bytes in place of the rest of the reply. */
  resume(ending: Buffer): void {
    this.cutAt = undefined;
    for (const message of [...this.lasting.splice(0), ending]) this.push(message, 0, message.length);
  }

  private forgetTakenMarks(): void {
    while (this.marks.first && this.marks.first.at < this.taken) this.marks.shift();
  }
}
