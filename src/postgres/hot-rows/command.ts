import { Backend, Frontend, Target } from '../protocol/codes.js';
import { writeExecute, writeFullBind, writeParse, writeReference } from '../protocol/frontend.js';
import { Description } from '../server/description.js';
import { type Lease, Show } from '../server/lease.js';
import { Answer, OWN_PORTAL } from '../server/own-statements.js';

/** What a Parse and a Bind need. */
export interface Command {
  readonly sql: Buffer;
  readonly types: readonly number[];
  readonly values: readonly (Buffer | null)[];
  readonly formats: readonly number[];
  readonly resultFormats: readonly number[];
}

export function plainCommand(sql: string, resultFormats: readonly number[] = []): Command {
  return { sql: Buffer.from(sql), types: [], values: [], formats: [], resultFormats };
}

/** The messages that a server answered a command with. None of them reaches a client, but for errors and notices. */
export class CommandReply extends Answer {
  readonly hiding = true;
  readonly description = new Description();
  rowDescription: Buffer | undefined = undefined;
  completion: Buffer | undefined = undefined;

  /** The number that ends its tag. */
  get count(): number {
    return Number(/\d+(?=\0$)/.exec(this.completion?.toString('latin1') ?? '')?.[0] ?? 0);
  }

  onMessage(type: number, chunk: Buffer, from: number, to: number): void {
    if (type === Backend.CommandComplete) this.completion = Buffer.from(chunk.subarray(from, to));
    if (type !== Backend.RowDescription) return;
    this.rowDescription = Buffer.from(chunk.subarray(from, to));
    this.description.onMessage(type, chunk, from, to);
  }
}

/** It takes the place of the unnamed statement, since its text differs from one time to the next. */
export function sendCommand(lease: Lease, { sql, types, values, formats, resultFormats }: Command): CommandReply {
  const { out } = lease.connection;
  const reply = new CommandReply();
  lease.forgetUnnamed();
  writeParse(out, '', sql, types);
  writeFullBind(out, OWN_PORTAL, '', { parameterFormats: formats, values, resultFormats });
  writeReference(out, Frontend.Describe, Target.Portal, OWN_PORTAL);
  writeExecute(out, OWN_PORTAL);
  writeReference(out, Frontend.Close, Target.Portal, OWN_PORTAL);
  for (const type of [Frontend.Parse, Frontend.Bind, Frontend.Describe, Frontend.Execute, Frontend.Close]) {
    lease.expect(type, Show.All, reply);
  }
  return reply;
}
