import { Fifo } from '../../pool/fifo.js';
import type { Loan } from '../../pool/loan.js';
import type { Pace } from '../../pool/pace.js';
import { Command } from '../protocol/codes.js';
import type { Outcome } from '../protocol/outcome.js';
import { type Part, Reply, type ReplyListener } from '../server/reply-reader.js';
import type { ServerConnection } from '../server/server-connection.js';
import type { ReadStatement, SharedRead } from './read.js';

/** A longer answer is better streamed on a connection of its own. */
const MOST_REPLY_BYTES = 1024 * 1024;

export interface PipelineOwner {
  readonly pace: Pace;
  submit(read: SharedRead): void;
  onDrained(pipeline: Pipeline): void;
}

interface Batch {
  readonly last: SharedRead;
  readonly size: number;
  readonly sentAt: number;
}

interface Preparation {
  readonly waiting: SharedRead[];
  readonly table: string;
  /** How many reads had been sent before it. */
  readonly after: number;
}

/** One connection that carries the point reads of many clients. The server answers them in order. */
export class Pipeline implements ReplyListener {
  /** Since the server last sent anything. */
  quietTicks = 0;
  readonly connection: ServerConnection;
  private readonly reads = new Fifo<SharedRead>();
  private readonly batches = new Fifo<Batch>();
  /** By the statement's key, in the order of sending. */
  private readonly preparing = new Map<string, Preparation>();
  private answered = 0;
  /** Its reads have gone elsewhere, so what it is still sent belongs to nobody. */
  private isVacated = false;
  private lastAnsweredAt = 0;
  private replyBytes = 0;
  /** The latest piece of the head's reply, kept as a range so that the next packet can extend it. */
  private chunk: Buffer | undefined;
  private from = 0;
  private to = 0;

  constructor(
    readonly loan: Loan<ServerConnection>,
    private readonly owner: PipelineOwner,
  ) {
    this.connection = loan.connection as ServerConnection;
    this.connection.holder = this;
  }

  /** The table of the command that the server is working on. */
  get headTable(): string | undefined {
    const [preparation] = this.preparing.values();
    return preparation?.after === this.answered ? preparation.table : this.reads.first?.table;
  }

  send(reads: readonly SharedRead[]): void {
    const { connection } = this;
    const before = this.reads.length;
    if (!connection.busy) this.quietTicks = 0;
    for (const read of reads) {
      const { command, statement } = read;
      const id = statement && connection.idOf(statement);
      if (statement && id === undefined) {
        this.prepare(statement, read);
        continue;
      }
      if (id !== undefined) command.writeUInt32LE(id, 1);
      read.serverPid = connection.pid;
      connection.send(command, Reply.Results, this);
      this.reads.push(read);
    }
    const size = this.reads.length - before;
    if (size > 0) this.batches.push({ last: this.reads.last as SharedRead, size, sentAt: performance.now() });
    connection.flush();
  }

  /** Gives up the reads that are still pending. Their answers, if they come, are dropped. */
  vacate(): SharedRead[] {
    if (this.isVacated) return [];
    this.isVacated = true;
    const unsent = [...this.preparing.values()].flatMap(({ waiting }) => waiting.splice(0));
    const reads = [...this.reads.toArray(), ...unsent].filter(({ state }) => state === 'pending');
    for (const { reply } of reads) reply.length = 0;
    return reads;
  }

  wake(): void {
    const { connection } = this;
    this.quietTicks = 0;
    if (connection.lost) for (const read of this.vacate()) read.settle('declined');
    if (connection.lost || !connection.busy) this.owner.onDrained(this);
  }

  onPart(_part: Part, chunk: Buffer, from: number, to: number): void {
    this.onRow(chunk, from, to);
  }

  onRow(chunk: Buffer, from: number, to: number): void {
    this.replyBytes += to - from;
    if (this.replyBytes > MOST_REPLY_BYTES || this.isVacated) return;
    if (chunk !== this.chunk || from !== this.to) {
      this.keepPiece();
      this.chunk = chunk;
      this.from = from;
    }
    this.to = to;
  }

  onOutcome(outcome: Outcome, isLast: boolean, chunk: Buffer, from: number, to: number): void {
    this.onRow(chunk, from, to);
    if (!isLast) return;
    this.keepPiece();
    const read = this.reads.shift() as SharedRead;
    const hasConditions = outcome.error !== undefined || outcome.warnings > 0;
    const isWhole = this.replyBytes <= MOST_REPLY_BYTES;
    this.replyBytes = 0;
    this.answered++;
    if (hasConditions) this.connection.warnings = outcome;
    if (read === this.batches.first?.last) this.time(this.batches.shift() as Batch);
    if (this.isVacated) return;
    read.outcome = outcome;
    read.settle(isWhole && !hasConditions ? 'answered' : 'declined');
  }

  private keepPiece(): void {
    if (this.chunk && !this.isVacated) this.reads.first?.reply.push(this.chunk.subarray(this.from, this.to));
    this.chunk = undefined;
  }

  private time({ size, sentAt }: Batch): void {
    const now = performance.now();
    this.owner.pace.onBatch(size, now - sentAt, now - this.lastAnsweredAt);
    this.lastAnsweredAt = now;
  }

  private prepare({ key, text }: ReadStatement, read: SharedRead): void {
    const { connection, preparing } = this;
    if (preparing.get(key)?.waiting.push(read)) return;
    const waiting = [read];
    preparing.set(key, { waiting, table: read.table, after: this.answered + this.reads.length });
    connection.ask(Command.StmtPrepare, text.bytes, ({ head, error, outcome }) => {
      preparing.delete(key);
      if (head && !error) connection.statements.set(key, head.readUInt32LE(1));
      if (error || outcome?.warnings) connection.warnings = outcome;
      for (const each of waiting) {
        if (error) each.settle('declined');
        else if (each.state === 'pending') this.owner.submit(each);
      }
    });
  }
}
