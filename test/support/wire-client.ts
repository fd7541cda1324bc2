import { expect } from 'vitest';
import type { Endpoint, Login } from './endpoint.js';
import * as messages from './messages.js';
import { type Received, Reply, type Value } from './reply.js';
import { ScramClient } from './scram.js';
import { WireSocket } from './wire-socket.js';

/** A login, and any other parameters of the start-up packet. */
export type Startup = Partial<Login> & Readonly<Record<string, string>>;

const Authentication = { Cleartext: 3, Sasl: 10, SaslContinue: 11, SaslFinal: 12 };

/** A PostgreSQL client that hides nothing of the protocol. */
export class WireClient extends WireSocket {
  /** The messages from the end of authentication to the first ReadyForQuery, or to the refusal. */
  greeting = new Reply([]);

  static async connect(endpoint: Endpoint, startup: Startup = {}): Promise<WireClient> {
    const client = new WireClient(endpoint);
    const { code, errorText, status } = await client.logIn(startup);
    if (status !== 'I') throw new Error(`The login failed: ${code} ${errorText}`);
    return client;
  }

  /** The body of BackendKeyData: the pid, then the secret. */
  get key(): Buffer {
    const keyData = this.greeting.messages.find(({ kind }) => kind === 'BackendKeyData');
    if (!keyData) throw new Error('The login brought no BackendKeyData');
    return keyData.body;
  }

  get pid(): number {
    return this.key.readInt32BE();
  }

  /** A refusal is returned, not thrown. */
  async logIn(startup: Startup = {}, version?: number): Promise<Reply> {
    const { password, ...parameters } = { ...this.endpoint.login, ...startup };
    const scram = new ScramClient();
    const received: Received[] = [];
    this.send(messages.startup(parameters, version));
    while (received.at(-1)?.kind !== 'ReadyForQuery') {
      const [message] = (await this.next()).messages;
      if (!message) break;
      if (message.kind === 'Authentication') this.authenticate(message.body, password, scram);
      else received.push(message);
    }
    this.transcript.length = 0;
    this.greeting = new Reply(received);
    return this.greeting;
  }

  /** Sends the messages in one write and reads to the next ReadyForQuery. */
  ask(...parts: Buffer[]): Promise<Reply> {
    this.send(...parts);
    return this.ready();
  }

  /** By the simple protocol. */
  query(sql: messages.Text): Promise<Reply> {
    return this.ask(messages.query(sql));
  }

  /** By the extended protocol, as the unnamed statement. */
  extended(sql: messages.Text, parameters: messages.Parameter[] = [], types: number[] = []): Promise<Reply> {
    return this.ask(messages.unnamed(sql, parameters, types), messages.SYNC);
  }

  async prepare(name: string, sql: string, types: number[] = []): Promise<void> {
    expect((await this.ask(messages.parse(name, sql, types), messages.SYNC)).errorText).toBeUndefined();
  }

  /** Runs a prepared statement. */
  run(name: string, parameters: messages.Parameter[] = []): Promise<Reply> {
    return this.ask(messages.run(name, parameters), messages.SYNC);
  }

  /** Runs each text in turn, none of which may fail, and gives the last reply. */
  async ok(...texts: string[]): Promise<Reply> {
    let reply = new Reply([]);
    for (const sql of texts) {
      reply = await this.query(sql);
      expect(reply.errorText, sql.slice(0, 200)).toBeUndefined();
    }
    return reply;
  }

  async value(sql: string): Promise<Value | undefined> {
    return (await this.ok(sql)).column[0];
  }

  /** The SQLSTATE with which the text fails. */
  async error(sql: string): Promise<string | undefined> {
    return (await this.query(sql)).code;
  }

  /** Sends a cancel request, and waits until the other side has taken it. */
  async cancel(key = this.key): Promise<void> {
    const side = new WireSocket(this.endpoint);
    side.send(messages.cancelRequest(key));
    await side.closed();
  }

  async end(): Promise<void> {
    this.send(messages.TERMINATE);
    await this.closed();
  }

  private authenticate(body: Buffer, password: string, scram: ScramClient): void {
    const { cstring, int32, message } = messages;
    const step = body.readInt32BE();
    const data = body.toString('utf8', 4);
    if (step === Authentication.Cleartext) this.send(message('p', cstring(password)));
    if (step === Authentication.Sasl) {
      this.send(message('p', cstring('SCRAM-SHA-256'), int32(scram.first.length), Buffer.from(scram.first)));
    }
    if (step === Authentication.SaslContinue) this.send(message('p', Buffer.from(scram.final(password, data))));
    if (step === Authentication.SaslFinal) expect(data).toBe(scram.expectedSignature);
  }
}
