import { Frontend, Target } from '../protocol/codes.js';
import { DESCRIBE_PORTAL, EXECUTE, SYNC, writeParse, writeReference } from '../protocol/frontend.js';
import type { MessageWriter } from '../protocol/writer.js';
import type { ServerConnection } from '../server/server-connection.js';
import type { ReadRequest, ReadStatement, SharedRead } from './read.js';

export interface Slot {
  readonly read: SharedRead;
  /** Of the prepared statement that it uses. */
  readonly key: string | undefined;
  readonly prepares: boolean;
  /** It takes the RowDescription of the read before it. */
  readonly borrowsDescription: boolean;
}

/**
 * Reads of one table under one Sync, so that the server starts one transaction and makes one write for them all.
 * They all arrived before it began, so each still sees whatever was committed before it was asked.
 */
export interface Batch {
  readonly table: string;
  readonly slots: Slot[];
  /** The slot whose replies come next. */
  position: number;
  readonly sentAt: number;
}

export function writeBatch(connection: ServerConnection, reads: readonly SharedRead[], sentAt: number): Batch {
  const { out, statements } = connection;
  // At the start of a batch no error can make the server skip these.
  if (statements.unwanted.size > 0) {
    for (const name of statements.takeUnwanted()) writeReference(out, Frontend.Close, Target.Statement, name);
  }
  const slots: Slot[] = [];
  let previous: ReadRequest | undefined;
  let key: string | undefined;
  let name: Buffer = Buffer.alloc(0);
  for (const read of reads) {
    const { request } = read;
    const { statement } = request;
    const repeats = statement.key !== undefined && statement.key === previous?.statement.key;
    let prepares = false;
    if (!repeats) {
      key = keyOf(read);
      const known = key === undefined ? undefined : statements.nameOf(key);
      prepares = known === undefined;
      name = Buffer.from(known ?? prepare(connection, key, statement), 'latin1');
    }
    const borrowsDescription =
      repeats && previous !== undefined && wantsTextColumns(request) && wantsTextColumns(previous);
    writeReadBind(out, name, request);
    if (request.describe && !borrowsDescription) out.bytes(DESCRIBE_PORTAL);
    out.bytes(EXECUTE);
    slots.push({ read, key, prepares, borrowsDescription });
    previous = request;
  }
  out.bytes(SYNC);
  return { table: (reads[0] as SharedRead).table, slots, position: 0, sentAt };
}

function wantsTextColumns({ describe, textResults }: ReadRequest): boolean {
  return describe && textResults;
}

/** The key of a client's own prepared statement covers its settings already. */
function keyOf({ request, settings }: SharedRead): string | undefined {
  const { key } = request.statement;
  return key === undefined || request.sent === 'bind' ? key : `${key}\0${settings.key}`;
}

function prepare({ out, statements }: ServerConnection, key: string | undefined, statement: ReadStatement): string {
  const name = key === undefined ? '' : statements.add(key);
  writeParse(out, name, statement.sql, statement.parameterTypes);
  if (statement.columns !== undefined) writeReference(out, Frontend.Describe, Target.Statement, name);
  return name;
}

function writeReadBind(out: MessageWriter, name: Buffer, { ranges, text, bindTail }: ReadRequest): void {
  out.begin(Frontend.Bind).byte(0).bytes(name).byte(0);
  if (ranges) {
    out.int16(0).int16(ranges.length / 2);
    for (let index = 0; index < ranges.length; index += 2) {
      const from = ranges[index] as number;
      const to = ranges[index + 1] as number;
      out.int32(to - from).bytes(text, from, to);
    }
  }
  out.bytes(bindTail).end();
}
