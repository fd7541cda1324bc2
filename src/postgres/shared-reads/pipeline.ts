import { Fifo } from '../../pool/fifo.js';
import type { Loan } from '../../pool/loan.js';
import type { Pace } from '../../pool/pace.js';
import { BIND_COMPLETE, PARSE_COMPLETE, readyForQuery, ServerError } from '../protocol/backend.js';
import { Backend, Status } from '../protocol/codes.js';
import { MessageWriter } from '../protocol/writer.js';
import { Description } from '../server/description.js';
import type { Receiver, ServerConnection } from '../server/server-connection.js';
import { type Batch, type Slot, writeBatch } from './batch.js';
import type { SharedRead } from './read.js';

/** A larger reply is streamed by the plain path, where a slow reader holds up nobody else. */
const LARGEST_REPLY_BYTES = 1024 * 1024;
/** Bounds the reads that one error sends round again, and how long the first waits for the last. */
const MOST_READS_PER_SYNC = 64;
/** A timeout would only run out a second time on the plain path. */
const TIMEOUTS = new Set(['57014', '55P03']);
const READY: Buffer = readyForQuery(Status.Idle);

export interface PipelineOwner {
  /** Shared by its pipelines, none of which leaves a reply half-written in it. */
  readonly replies: MessageWriter;
  readonly pace: Pace;
  submit(read: SharedRead): void;
  /** Nothing is in flight any more, or the connection is lost. */
  onDrained(pipeline: Pipeline): void;
}

/** One server connection that carries the point reads of many clients at once. */
export class Pipeline implements Receiver {
  inFlight = 0;
  /** Ticks of the stall watch since the server was last heard. */
  quietTicks = 0;
  private readonly connection: ServerConnection;
  private readonly batches = new Fifo<Batch>();
  private reply: MessageWriter;
  private bound = false;
  private rows = 0;
  private answeredAt = 0;
  private rowDescription: Buffer | undefined;

  constructor(
    readonly loan: Loan<ServerConnection>,
    private readonly owner: PipelineOwner,
  ) {
    this.connection = loan.connection as ServerConnection;
    this.connection.receiver = this;
    this.reply = owner.replies;
  }

  get serverPid(): number {
    return this.connection.pid;
  }

  get busy(): boolean {
    return this.batches.length > 0;
  }

  /** The read that the server is working on, and its table. */
  get head(): { readonly table: string; readonly read: SharedRead | undefined } | undefined {
    const batch = this.batches.first;
    return batch && { table: batch.table, read: batch.slots[batch.position]?.read };
  }

  send(reads: readonly SharedRead[]): void {
    const now = performance.now();
    if (!this.busy) this.quietTicks = 0;
    for (const sameTable of byTable(reads)) {
      for (let from = 0; from < sameTable.length; from += MOST_READS_PER_SYNC) {
        const some =
          sameTable.length > MOST_READS_PER_SYNC ? sameTable.slice(from, from + MOST_READS_PER_SYNC) : sameTable;
        this.batches.push(writeBatch(this.connection, some, now));
      }
    }
    for (const read of reads) read.carrier = this;
    this.inFlight += reads.length;
    this.connection.flush();
  }

  /** The reads that still wait for this pipeline, in order. */
  carried(): SharedRead[] {
    return this.batches
      .toArray()
      .flatMap(({ slots }) => slots.map(({ read }) => read).filter((read) => read.carrier === this));
  }

  wake(): void {
    this.quietTicks = 0;
    if (this.connection.lost) for (const read of this.carried()) read.settle('declined');
    if (this.connection.lost || !this.busy) {
      this.owner.onDrained(this);
    } else if (this.reply.length > 0 && this.reply === this.owner.replies) {
      this.reply = new MessageWriter().bytes(this.owner.replies.take());
    }
  }

  onRows(chunk: Buffer, from: number, to: number, count: number): void {
    this.rows += count;
    if (this.reply.length + to - from > LARGEST_REPLY_BYTES) this.handBack(this.slot());
    else this.reply.bytes(chunk, from, to);
  }

  onMessage(type: number, chunk: Buffer, from: number, to: number): void {
    switch (type) {
      case Backend.BindComplete:
        this.onBound(this.slot());
        break;
      case Backend.RowDescription:
        this.onRowDescription(chunk.subarray(from, to));
        break;
      case Backend.CommandComplete:
        this.onComplete(chunk, from, to);
        break;
      case Backend.ReadyForQuery:
        this.onReady();
        break;
      case Backend.ErrorResponse:
        this.onError(chunk.subarray(from, to));
        break;
      case Backend.NoticeResponse:
        this.decline(this.slotIfAny());
        break;
    }
  }

  private onBound({ read, borrowsDescription }: Slot): void {
    this.bound = true;
    if (read.request.sent === 'parse') this.reply.bytes(PARSE_COMPLETE);
    if (read.request.sent !== 'query') this.reply.bytes(BIND_COMPLETE);
    if (borrowsDescription) this.reply.bytes(this.rowDescription as Buffer);
  }

  private onRowDescription(message: Buffer): void {
    if (this.bound) {
      this.rowDescription = message;
      this.reply.bytes(message);
      return;
    }
    const slot = this.slot();
    const description = new Description();
    description.onMessage(Backend.RowDescription, message, 0, message.length);
    if (description.columns === slot.read.request.statement.columns) return;
    // Every read that was sent for this statement would get columns that its client does not expect.
    for (const batch of this.batches.toArray()) {
      for (const other of batch.slots) if (other.key === slot.key) this.decline(other);
    }
  }

  private onComplete(chunk: Buffer, from: number, to: number): void {
    const slot = this.slot();
    const reply = this.reply.bytes(chunk, from, to).bytes(READY).take();
    const { rows } = this;
    this.startNextReply();
    (this.batches.first as Batch).position++;
    if (slot.read.carrier !== this) return;
    slot.read.reply = reply;
    slot.read.rows = rows;
    slot.read.settle('answered');
  }

  private onError(message: Buffer): void {
    const error = new ServerError(message);
    const slot = this.slotIfAny();
    const bound = this.bound;
    this.reply.take();
    this.startNextReply();
    if (error.fatal) {
      // The session of whoever was running is being ended; the others only shared its connection.
      this.connection.destroy();
      return;
    }
    if (!slot) return;
    if (TIMEOUTS.has(error.sqlState) && slot.read.carrier === this) {
      slot.read.reply = Buffer.concat([...acknowledgements(slot.read, bound), message, READY]);
      slot.read.settle('answered', error);
    }
    this.decline(slot);
    const batch = this.batches.first as Batch;
    for (const skipped of batch.slots.slice(batch.position + 1)) {
      if (skipped.prepares && skipped.key !== undefined) this.connection.statements.forget(skipped.key);
      if (skipped.read.carrier === this) this.owner.submit(skipped.read);
    }
    batch.position = batch.slots.length;
  }

  private onReady(): void {
    const batch = this.batches.shift() as Batch;
    this.inFlight -= batch.slots.length;
    const now = performance.now();
    this.owner.pace.onBatch(batch.slots.length, now - batch.sentAt, now - this.answeredAt);
    this.answeredAt = now;
  }

  /** The statement is prepared afresh next time, which mends one that a schema change has outdated. */
  private decline(slot: Slot | undefined): void {
    if (!slot) return;
    if (slot.key !== undefined) this.connection.statements.forget(slot.key);
    this.handBack(slot);
  }

  private handBack({ read }: Slot): void {
    if (read.carrier === this) read.settle('declined');
  }

  private startNextReply(): void {
    this.reply = this.owner.replies;
    this.bound = false;
    this.rows = 0;
  }

  private slotIfAny(): Slot | undefined {
    const batch = this.batches.first;
    return batch?.slots[batch.position];
  }

  private slot(): Slot {
    const slot = this.slotIfAny();
    if (!slot) throw new Error('the server sent a reply to nothing');
    return slot;
  }
}

/** Locks last until the Sync, so reads of two tables under one could deadlock with DDL. */
function byTable(reads: readonly SharedRead[]): Iterable<readonly SharedRead[]> {
  const { table } = reads[0] as SharedRead;
  if (reads.every((read) => read.table === table)) return [reads];
  const groups = new Map<string, SharedRead[]>();
  for (const read of reads) {
    const group = groups.get(read.table);
    if (group) group.push(read);
    else groups.set(read.table, [read]);
  }
  return groups.values();
}

function acknowledgements({ request }: SharedRead, bound: boolean): Buffer[] {
  if (request.sent === 'query' || !bound) return [];
  return request.sent === 'parse' ? [PARSE_COMPLETE, BIND_COMPLETE] : [BIND_COMPLETE];
}
