import type { ClientOutput } from '../../wire/client-output.js';
import { Capability } from '../protocol/codes.js';
import { endOfRows, eofPayload } from '../protocol/endings.js';
import { count, packetCount, packets } from '../protocol/fields.js';

/** Numbers the packets of a client's reply, and can hold them back while its statement may start over. */
export class Outgoing {
  sequence = 0;
  private heldFrom = 0;

  constructor(
    private readonly output: ClientOutput,
    private readonly capabilities: number,
  ) {}

  get isHolding(): boolean {
    return this.output.isHolding;
  }

  /** Passes on a server's bytes. */
  forward(chunk: Buffer, from: number, to: number, startsPacket: boolean): void {
    if (startsPacket) chunk[from + 3] = this.sequence++;
    this.output.appendReply(chunk, from, to);
  }

  send(payload: Buffer): void {
    const framed = packets(payload, this.sequence);
    this.sequence += packetCount(payload.length);
    this.forward(framed, 0, framed.length, false);
  }

  sendDefinitions(definitions: readonly Buffer[], status: number): void {
    for (const definition of definitions) this.send(definition);
    if (definitions.length > 0 && !(this.capabilities & Capability.DeprecateEof)) this.send(eofPayload(status));
  }

  sendResultSet(columns: readonly Buffer[], rows: readonly Buffer[], status: number, warnings: number): void {
    this.send(count(columns.length));
    this.sendDefinitions(columns, status);
    for (const row of rows) this.send(row);
    this.send(endOfRows(this.capabilities, status, warnings));
  }

  hold(mostBytes: number): void {
    this.output.hold(mostBytes);
    this.heldFrom = this.sequence;
  }

  release(): void {
    this.output.release();
  }

  discard(): void {
    if (this.isHolding) this.sequence = this.heldFrom;
    this.output.discard();
  }
}
