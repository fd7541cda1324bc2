import type { SqlError } from '../../errors.js';
import type { Route } from '../../routing/router.js';
import { annotatePlan } from '../adapter/plan-notes.js';
import { originalName } from '../dialect/texts.js';
import { HEADER_BYTES, Status } from '../protocol/codes.js';
import { errorPayload } from '../protocol/errors.js';
import { counted } from '../protocol/fields.js';
import type { Outcome } from '../protocol/outcome.js';
import { PayloadReader } from '../protocol/reader.js';
import { Answer } from '../server/answer.js';
import { Part, type ReplyListener } from '../server/reply-reader.js';
import type { Client } from './client.js';

/** What becomes of a reply's last packet: it is passed on, kept from the client, or replaced by an error. */
export type Verdict = 'pass' | 'absorb' | SqlError;

/** Passes one command's reply to its client, and notes what the session must know of it. */
export class Relay implements ReplyListener {
  outcome: Outcome | undefined = undefined;
  verdict: Verdict = 'pass';
  /** How many results have ended without an error. */
  results = 0;
  /** Of any result, since on MariaDB they outlast later statements that read no table. */
  hasWarnings = false;
  resultRows = 0;
  affectedRows = 0;
  /** The last that was not zero. */
  insertId: number | bigint = 0;
  /** The number of the next packet of a file that the server has asked for. */
  fileSequence: number | undefined = undefined;
  /** Column names may show text that the gateway put into the statement. */
  restoresNames = false;
  /** It is a plain read and a transaction by itself, so its result may be cut short. */
  isLoneRead = false;
  /** The id that a statement being prepared has for its client. */
  statementId: number | undefined = undefined;
  /** The first payload of that answer, with the server's own id. */
  head: Buffer | undefined = undefined;
  judge: ((outcome: Outcome) => Verdict) | undefined = undefined;
  /** Flags that the client must see, and the server does not know of. */
  private readonly addedStatus: number;
  /** Gathers an EXPLAIN's rows, which get notes. */
  private plan: Answer | undefined;

  constructor(
    private readonly client: Client,
    moreFollow = false,
    private readonly notes?: { readonly lines: Route['explanations']; readonly binary: boolean },
  ) {
    this.addedStatus = (moreFollow ? Status.MoreResults : 0) | (client.holdsBegin ? Status.InTransaction : 0);
  }

  /** What the client was told has gone wrong. */
  get error(): SqlError | undefined {
    return typeof this.verdict === 'object' ? this.verdict : this.outcome?.error;
  }

  onPart(part: Part, chunk: Buffer, from: number, to: number): void {
    const { outgoing } = this.client;
    if (part === Part.Head) this.onHead(chunk, from, to);
    else if (part === Part.FileRequest) this.fileSequence = (chunk[from + 3] as number) + 1;
    else if (part === Part.DefinitionsEnd) chunk.writeUInt16LE(chunk.readUInt16LE(to - 2) | this.addedStatus, to - 2);
    this.plan?.onPart(part, chunk, from, to);
    if (part === Part.Definition && this.restoresNames) outgoing.send(withOriginalName(chunk, from, to));
    else outgoing.forward(chunk, from, to, true);
  }

  onRow(chunk: Buffer, from: number, to: number, startsPacket: boolean, startsRow = false): void {
    const { output, outgoing } = this.client;
    if (startsRow && this.isLoneRead && !this.plan) output.markRow(0, outgoing.sequence);
    if (this.plan) this.plan.onRow(chunk, from, to);
    else outgoing.forward(chunk, from, to, startsPacket);
  }

  onOutcome(outcome: Outcome, isLast: boolean, chunk: Buffer, from: number, to: number): void {
    const { outgoing, diagnostics } = this.client;
    const { status, statusAt } = outcome;
    this.outcome = outcome;
    this.hasWarnings ||= outcome.warnings > 0;
    this.fileSequence = undefined;
    if (isLast && this.judge) this.verdict = this.judge(outcome);
    this.client.isAnswered =
      isLast && this.verdict !== 'absorb' && !(status !== undefined && this.addedStatus & Status.MoreResults);
    if (this.verdict !== 'pass') {
      if (this.verdict !== 'absorb') outgoing.send(errorPayload(this.verdict));
      return;
    }
    if (this.plan && !outcome.error) this.sendPlan(this.plan);
    if (status !== undefined) this.count(outcome);
    if (to === from) return;
    diagnostics.onOutcome(outcome);
    if (this.addedStatus && statusAt > 0)
      chunk.writeUInt16LE((status as number) | this.addedStatus, from + HEADER_BYTES + statusAt);
    outgoing.forward(chunk, from, to, true);
  }

  private onHead(chunk: Buffer, from: number, to: number): void {
    if (this.notes?.lines?.has(this.results)) this.plan = new Answer();
    if (this.statementId === undefined) return;
    this.head = Buffer.from(chunk.subarray(from + HEADER_BYTES, to));
    chunk.writeUInt32LE(this.statementId, from + HEADER_BYTES + 1);
  }

  private sendPlan(plan: Answer): void {
    const lines = this.notes?.lines?.get(this.results) ?? [];
    const rows = annotatePlan(plan.definitions, plan.takeRows(), lines, this.notes?.binary ?? false);
    for (const row of rows) this.client.outgoing.send(row);
    this.plan = undefined;
  }

  private count({ rows = 0, affectedRows, insertId }: Outcome): void {
    this.results++;
    this.resultRows += rows;
    this.affectedRows += Number(affectedRows);
    this.insertId = insertId || this.insertId;
  }
}

function withOriginalName(chunk: Buffer, from: number, to: number): Buffer {
  const reader = new PayloadReader(chunk, from + HEADER_BYTES, to);
  const names = Array.from({ length: 6 }, () => counted(originalName(reader.counted())));
  return Buffer.concat([...names, reader.bytes()]);
}
