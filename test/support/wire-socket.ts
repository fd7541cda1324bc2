import { createHash } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { connect, type Socket } from 'node:net';
import type { Endpoint } from './endpoint.js';
import { decode, type Received, Reply } from './reply.js';
import { happens } from './wait.js';

function abridge(line: string): string {
  if (line.length <= 400) return line;
  return `${line.slice(0, 300)}… ${line.length} characters, MD5 ${createHash('md5').update(line).digest('hex')}`;
}

/** A connection that sends any bytes, frames what comes back and keeps a transcript of both. */
export class WireSocket {
  /** What was sent and what was read, in the order of the calls, so that timing does not show in it. */
  readonly transcript: string[] = [];
  readonly socket: Socket;
  private readonly changed = new EventEmitter();
  private readonly inbox: Received[] = [];
  private chunks: Buffer[] = [];
  private missing = 5;

  constructor(readonly endpoint: Endpoint) {
    this.socket = connect({ host: endpoint.host, port: endpoint.port, noDelay: true });
    this.socket.on('data', (chunk) => this.receive(chunk));
    // A reset is one more way to be closed.
    this.socket.on('error', () => {});
    this.socket.on('close', () => this.changed.emit('change'));
  }

  /** Messages that have arrived and were not read yet. */
  get unread(): Reply {
    return new Reply([...this.inbox]);
  }

  /** Sends the messages in one write. */
  send(...messages: Buffer[]): void {
    const bytes = Buffer.concat(messages);
    this.transcript.push(abridge(`> ${bytes.toString('latin1').replace(/[^ -~]+/g, '·')}`));
    this.socket.write(bytes);
  }

  /** Sends a request for encryption, whose answer is one byte outside any message. */
  async probe(request: Buffer): Promise<string> {
    this.send(request);
    const [answer] = await once(this.socket, 'data');
    this.chunks = [];
    this.missing = 5;
    return String(answer);
  }

  /** Reads up to and including the `count`th message of a kind. */
  async until(kind: string, count = 1): Promise<Reply> {
    for (let seen = 0, index = 0; ; index++) {
      while (index === this.inbox.length) {
        if (this.socket.closed) throw this.failure(`The connection closed before ${kind}`);
        await this.change(kind);
      }
      if (this.inbox[index]?.kind === kind && ++seen === count) return this.take(index + 1);
    }
  }

  ready(count = 1): Promise<Reply> {
    return this.until('ReadyForQuery', count);
  }

  /** Waits for the other side to close the connection, and reads what is left. */
  async closed(): Promise<Reply> {
    while (!this.socket.closed) await this.change('end of the connection');
    return this.take(this.inbox.length);
  }

  /** Drops the connection without a goodbye. */
  vanish(): void {
    this.socket.destroy();
  }

  /** Reads one message. At the end of the connection the reply is empty. */
  protected async next(): Promise<Reply> {
    while (this.inbox.length === 0 && !this.socket.closed) await this.change('message');
    return this.take(1);
  }

  private take(count: number): Reply {
    const messages = this.inbox.splice(0, count);
    for (const { kind, fields } of messages) this.transcript.push(abridge(`${kind} ${JSON.stringify(fields)}`));
    return new Reply(messages);
  }

  private async change(awaited: string): Promise<void> {
    if (!(await happens(this.changed, 'change'))) throw this.failure(`No ${awaited} came`);
  }

  private failure(what: string): Error {
    this.take(this.inbox.length);
    return new Error(`${what}. The transcript ends:\n${this.transcript.slice(-20).join('\n')}`);
  }

  private receive(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.missing -= chunk.length;
    if (this.missing > 0) return;
    let rest = Buffer.concat(this.chunks);
    for (;;) {
      const size = rest.length < 5 ? 5 : 1 + rest.readUInt32BE(1);
      this.missing = size - rest.length;
      if (this.missing > 0) break;
      this.inbox.push(decode(rest.toString('latin1', 0, 1), rest.subarray(5, size)));
      rest = rest.subarray(size);
    }
    this.chunks = [rest];
    this.changed.emit('change');
  }
}
