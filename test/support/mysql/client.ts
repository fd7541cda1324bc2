import { createHash } from 'node:crypto';
import { expect } from 'vitest';
import type { MysqlEndpoint } from '../mysql-endpoint.js';
import { CAN } from './bytes.js';
import * as commands from './commands.js';
import {
  authenticate,
  changeUserRequest,
  decodeGreeting,
  type Greeting,
  type Handshake,
  handshakeResponse,
} from './login.js';
import { type Column, decodeFailure, decodeOk, type Packet, Reply, type Value } from './reply.js';
import { readReply } from './reply-reader.js';
import { Closed, frame, PacketSocket } from './socket.js';

export type Startup = Partial<Handshake>;

export const USUAL_CAPABILITIES =
  CAN.longPassword |
  CAN.longFlag |
  CAN.protocol41 |
  CAN.transactions |
  CAN.secureConnection |
  CAN.pluginAuth |
  CAN.connectAttrs |
  CAN.localFiles |
  CAN.multiStatements |
  CAN.multiResults |
  CAN.psMultiResults |
  CAN.deprecateEof;

const UTF8MB4_GENERAL_CI = 45;
/** Query, prepare and execute. */
const STATEMENT_COMMANDS: readonly unknown[] = [0x03, 0x16, 0x17];

function abridge(line: string): string {
  if (line.length <= 400) return line;
  return `${line.slice(0, 300)}… ${line.length} characters, MD5 ${createHash('md5').update(line).digest('hex')}`;
}

/** Ids rightly differ between two runs, and each release words its errors about statement handles in its own way. */
const withoutIds = (line: string): string =>
  line
    .replace(/(KILL (?:QUERY |CONNECTION )?|handler \(|thread (?:id: )?|statement \()\d+/gi, '$1#')
    .replace(/mysqld?_stmt_\w+|(?<=no open cursor)\./, '');

function describe({ kind, ...fields }: Packet): string {
  // When the gateway shows an error that it raised itself, these have widths of its own.
  if ('name' in fields && ['Level', 'Message'].includes(fields.name)) return `${kind} ${fields.name}`;
  return `${kind} ${JSON.stringify('values' in fields ? fields.values : fields).replace(/"(\w+)":/g, '$1:')}`;
}

/** A MySQL client that sends any commands, in any order, and keeps a transcript. */
export class MysqlClient {
  /** What was sent and what was read, in the order of the calls, so that timing does not show in it. */
  readonly transcript: string[] = [];
  readonly link: PacketSocket;
  readonly cursors = new Map<number, Column[]>();
  /** The packets that it sends when the server asks for a file of that name. */
  readonly files = new Map<string, readonly (string | Buffer)[]>();
  private readonly awaited: { command: commands.Command; sequence: number }[] = [];
  private handshake: Handshake;
  private greeting!: Greeting;
  private isRecording = true;

  constructor(endpoint: MysqlEndpoint, startup: Startup = {}) {
    this.link = new PacketSocket(endpoint);
    const usual = { capabilities: USUAL_CAPABILITIES, collation: UTF8MB4_GENERAL_CI, programName: 'test' };
    this.handshake = { ...endpoint.login, ...usual, ...startup };
  }

  static async connect(endpoint: MysqlEndpoint, startup?: Startup): Promise<MysqlClient> {
    const client = new MysqlClient(endpoint, startup);
    expect((await client.logIn()).error).toBeUndefined();
    return client;
  }

  /** The connection id in its greeting. */
  get pid(): number {
    return this.greeting.pid;
  }

  get hasEofPackets(): boolean {
    return (this.handshake.capabilities & CAN.deprecateEof) === 0;
  }

  async logIn(): Promise<Reply> {
    this.greeting = decodeGreeting(await this.link.read());
    expect(this.handshake.capabilities & ~this.greeting.capabilities & ~CAN.longPassword).toBe(0);
    return this.prove('log in', handshakeResponse(this.greeting, this.handshake));
  }

  changeUser(startup: Startup): Promise<Reply> {
    this.handshake = { ...this.handshake, ...startup };
    this.link.sequence = 0;
    return this.prove('change user', changeUserRequest(this.greeting, this.handshake));
  }

  /** Sends the commands in one write. A string is a COM_QUERY. */
  send(...sent: (commands.Command | string)[]): void {
    const packets = sent.flatMap((each) => {
      const command = typeof each === 'string' ? commands.query(each) : each;
      const framed = frame(command.payload, 0);
      this.note(`> ${command.line}`);
      if (command.answer !== 'none') this.awaited.push({ command, sequence: framed.length });
      return framed;
    });
    this.link.socket.write(Buffer.concat(packets));
  }

  /** Reads the reply to the oldest command that has not had its own. */
  async read(): Promise<Reply> {
    const next = this.awaited.shift();
    if (!next) throw new Error('No reply is due');
    this.link.sequence = next.sequence;
    const reply = new Reply();
    const failure = await readReply(this, next.command, reply).catch((error: Error) => error);
    this.record(next.command, reply);
    if (!failure) return reply;
    failure.message += `. The transcript ends:\n${this.transcript.slice(-20).join('\n')}`;
    throw failure;
  }

  /** Sends the commands in one write, reads all that is due, and gives the last reply. */
  async ask(...sent: (commands.Command | string)[]): Promise<Reply> {
    this.send(...sent);
    let reply = await this.read();
    while (this.awaited.length > 0) reply = await this.read();
    return reply;
  }

  /** Runs the commands one after another, none of which may fail, and gives the last reply. */
  async ok(...sent: (commands.Command | string)[]): Promise<Reply> {
    let reply = new Reply();
    for (const each of sent) {
      reply = await this.ask(each);
      expect(reply.error, abridge(typeof each === 'string' ? each : each.line)).toBeUndefined();
    }
    return reply;
  }

  async rows(sent: commands.Command | string): Promise<(readonly Value[])[]> {
    return (await this.ok(sent)).rows;
  }

  async value(sent: commands.Command | string): Promise<Value | undefined> {
    return (await this.rows(sent))[0]?.[0];
  }

  /** The number of the error, if there is one. */
  async code(sent: commands.Command | string): Promise<number | undefined> {
    return (await this.ask(sent)).code;
  }

  async prepare(sql: string): Promise<commands.Statement> {
    return { id: (await this.ok(commands.prepare(sql))).statementId, sql };
  }

  /** For what rightly differs between two runs. */
  async offRecord<T>(steps: () => Promise<T>): Promise<T> {
    this.isRecording = false;
    return steps().finally(() => {
      this.isRecording = true;
    });
  }

  upload(name: string): void {
    for (const part of this.files.get(name) ?? []) this.link.write(Buffer.from(part));
    this.link.write(Buffer.alloc(0));
  }

  /** Waits for the other side to close the connection, and gives the errors that came first. They are not recorded. */
  async closed(): Promise<number[]> {
    const codes = [];
    try {
      for (;;) {
        this.link.sequence = undefined;
        const payload = await this.link.read();
        if (payload[0] === 255) codes.push(decodeFailure(payload).code);
      }
    } catch (error) {
      if (error instanceof Closed) return codes;
      throw error;
    }
  }

  /** Drops the connection without a goodbye. */
  vanish(): void {
    this.link.socket.destroy();
  }

  private async prove(verb: string, request: Buffer): Promise<Reply> {
    this.note(`> ${verb} ${this.handshake.user}`);
    this.link.write(request);
    const [payload, nonce] = await authenticate(this.link, this.greeting.nonce, this.handshake.password);
    this.greeting = { ...this.greeting, nonce };
    const reply = new Reply();
    reply.packets.push(payload[0] === 0 ? decodeOk(payload) : decodeFailure(payload));
    // A server's OK also tells a client that tracks its session which database it has just asked for.
    this.note(reply.error ? describe(reply.error) : `ok ${reply.end.status.filter((flag) => flag !== 'stateChanged')}`);
    return reply;
  }

  private record({ payload }: commands.Command, reply: Reply): void {
    // After a command that is no statement, MySQL repeats whatever count of warnings its connection had.
    const countsWarnings = STATEMENT_COMMANDS.includes(payload[0]);
    for (const packet of reply.packets) {
      this.note(describe('status' in packet && !countsWarnings ? { ...packet, warnings: 0 } : packet));
    }
  }

  private note(line: string): void {
    if (this.isRecording) this.transcript.push(withoutIds(abridge(line)));
  }
}
