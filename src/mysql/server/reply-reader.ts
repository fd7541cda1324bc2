import { Fifo } from '../../pool/fifo.js';
import { FULL_PACKET, HEADER_BYTES, Marker, Status } from '../protocol/codes.js';
import { decodeOutcome, Outcome } from '../protocol/outcome.js';

/** What answers a command. */
export enum Reply {
  /** OK, ERR or result sets, for as long as they say that more follow. */
  Results,
  /** The same, but the rows may wait in a cursor. */
  Cursor,
  Prepared,
  /** Packets up to an EOF. */
  Rows,
  /** One packet of plain text, or an error. */
  Text,
}

export enum Part {
  /** A column count, or the first packet of a COM_STMT_PREPARE's answer. */
  Head,
  Definition,
  DefinitionsEnd,
  FileRequest,
}

/** Hears one command's reply. Ranges include their headers, and a chunk is the listener's to keep or change. */
export interface ReplyListener {
  onPart(part: Part, chunk: Buffer, from: number, to: number): void;
  /** A row's bytes as they arrive. `startsPacket`: the range begins with a header; `startsRow`: a row's first. */
  onRow(chunk: Buffer, from: number, to: number, startsPacket: boolean, startsRow: boolean): void;
  onOutcome(outcome: Outcome, isLast: boolean, chunk: Buffer, from: number, to: number): void;
}

enum Phase {
  First,
  Definitions,
  DefinitionsEnd,
  Rows,
}

/** Matches a server's packets with the commands that they answer. Rows are passed on undecoded. */
export class ReplyReader {
  /** As last reported. */
  status: number;
  private readonly expected = new Fifo<{ readonly reply: Reply; readonly listener: ReplyListener }>();
  private phase = Phase.First;
  private definitionsLeft = 0;
  private prepareWarnings = 0;
  /** An OK follows them, although MySQL's EOF packet says that nothing does. */
  private hasOutParameters = false;
  private rows = 0;
  private rowBytesLeft = 0;
  private rowContinues = false;
  private leftover: Buffer | undefined;

  constructor(
    private readonly hasEofPackets: boolean,
    status: number,
  ) {
    this.status = status;
  }

  get busy(): boolean {
    return this.expected.length > 0;
  }

  /** An error packet could not be slipped in here. */
  get isInsidePart(): boolean {
    return (
      this.rowBytesLeft > 0 ||
      this.rowContinues ||
      this.phase === Phase.Definitions ||
      this.phase === Phase.DefinitionsEnd
    );
  }

  expect(reply: Reply, listener: ReplyListener): void {
    this.expected.push({ reply, listener });
  }

  /** Throws on a packet that answers nothing, which a server sends only as it hangs up. */
  feed(arrived: Buffer): void {
    const chunk = this.leftover ? Buffer.concat([this.leftover, arrived]) : arrived;
    const { length: size } = chunk;
    let at = 0;
    while (at < size) {
      const head = this.expected.first;
      if (!head) throw new Error('the server sent a reply to nothing');
      const { reply, listener } = head;
      if (this.rowBytesLeft > 0) {
        const end = Math.min(size, at + this.rowBytesLeft);
        this.rowBytesLeft -= end - at;
        listener.onRow(chunk, at, end, false, false);
        at = end;
        continue;
      }
      if (size - at < HEADER_BYTES) break;
      const length = (chunk[at] as number) | ((chunk[at + 1] as number) << 8) | ((chunk[at + 2] as number) << 16);
      const end = at + HEADER_BYTES + length;
      if (length > 0 && size - at === HEADER_BYTES) break;
      if (reply === Reply.Rows) this.phase = Phase.Rows;
      if (this.rowContinues || (this.phase === Phase.Rows && !endsRows(chunk[at + HEADER_BYTES], length))) {
        const startsRow = !this.rowContinues;
        if (startsRow) this.rows++;
        this.rowContinues = length === FULL_PACKET;
        this.rowBytesLeft = Math.max(0, end - size);
        listener.onRow(chunk, at, Math.min(end, size), true, startsRow);
      } else if (end > size) {
        break;
      } else {
        this.onPacket(reply, listener, chunk, at, end);
      }
      at = end;
    }
    this.leftover = at < size ? chunk.subarray(at) : undefined;
  }

  private onPacket(reply: Reply, listener: ReplyListener, chunk: Buffer, from: number, to: number): void {
    const marker = chunk[from + HEADER_BYTES];
    if (marker === Marker.Error || this.phase === Phase.Rows) {
      this.conclude(listener, this.decode(chunk, from, to), chunk, from, to);
    } else if (reply === Reply.Text) {
      this.conclude(listener, this.withoutFlags(), chunk, from, to);
    } else if (reply === Reply.Prepared) {
      this.onPrepared(listener, chunk, from, to);
    } else if (this.phase === Phase.Definitions) {
      if (--this.definitionsLeft === 0) this.phase = this.hasEofPackets ? Phase.DefinitionsEnd : Phase.Rows;
      listener.onPart(Part.Definition, chunk, from, to);
    } else if (this.phase === Phase.DefinitionsEnd) {
      this.phase = Phase.Rows;
      this.hasOutParameters = (chunk.readUInt16LE(to - 2) & Status.OutParameters) !== 0;
      const outcome = reply === Reply.Cursor ? this.decode(chunk, from, to) : undefined;
      if (outcome?.status && outcome.status & Status.CursorExists) this.conclude(listener, outcome, chunk, from, to);
      else listener.onPart(Part.DefinitionsEnd, chunk, from, to);
    } else if (marker === Marker.Ok || marker === Marker.Eof) {
      this.conclude(listener, this.decode(chunk, from, to), chunk, from, to);
    } else if (marker === Marker.LocalInfile) {
      listener.onPart(Part.FileRequest, chunk, from, to);
    } else {
      this.definitionsLeft = marker === 0xfc ? chunk.readUInt16LE(from + HEADER_BYTES + 1) : (marker as number);
      this.phase = Phase.Definitions;
      listener.onPart(Part.Head, chunk, from, to);
    }
  }

  /** This answer has no packet of its own to end it, so its outcome comes with an empty range. */
  private onPrepared(listener: ReplyListener, chunk: Buffer, from: number, to: number): void {
    if (this.phase === Phase.First) {
      const withEnd = (count: number): number => (count > 0 && this.hasEofPackets ? count + 1 : count);
      const countsAt = from + HEADER_BYTES + 5;
      this.definitionsLeft = withEnd(chunk.readUInt16LE(countsAt)) + withEnd(chunk.readUInt16LE(countsAt + 2));
      this.prepareWarnings = chunk.readUInt16LE(countsAt + 5);
      this.phase = Phase.Definitions;
      listener.onPart(Part.Head, chunk, from, to);
    } else {
      this.definitionsLeft--;
      listener.onPart(
        chunk[from + HEADER_BYTES] === Marker.Eof ? Part.DefinitionsEnd : Part.Definition,
        chunk,
        from,
        to,
      );
    }
    if (this.definitionsLeft === 0) this.conclude(listener, this.withoutFlags(this.prepareWarnings), chunk, to, to);
  }

  private decode(chunk: Buffer, from: number, to: number): Outcome {
    return decodeOutcome(chunk, from + HEADER_BYTES, to, this.hasEofPackets);
  }

  private withoutFlags(warnings = 0): Outcome {
    const outcome = new Outcome();
    outcome.warnings = warnings;
    outcome.status = this.status & ~Status.MoreResults;
    return outcome;
  }

  private conclude(listener: ReplyListener, outcome: Outcome, chunk: Buffer, from: number, to: number): void {
    const { status } = outcome;
    const isLast = status === undefined || (!this.hasOutParameters && (status & Status.MoreResults) === 0);
    this.hasOutParameters = false;
    if (this.phase === Phase.Rows) outcome.rows = this.rows;
    this.status = status ?? this.status;
    this.phase = Phase.First;
    this.rows = 0;
    if (isLast) this.expected.shift();
    listener.onOutcome(outcome, isLast, chunk, from, to);
  }
}

/** A row starts with these bytes only as the length of a value that fills a whole packet. */
function endsRows(marker: number | undefined, length: number): boolean {
  return length > 0 && (marker === Marker.Error || (marker === Marker.Eof && length < FULL_PACKET));
}
