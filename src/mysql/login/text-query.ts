import { once } from 'node:events';
import type { MysqlBackend } from '../../config/config.js';
import type { TextRow } from '../../statement/plan.js';
import { deadline } from '../../wire/deadline.js';
import { unreachable } from '../../wire/server-socket.js';
import { Capability, Command, FULL_PACKET, Marker, Status } from '../protocol/codes.js';
import { decodeError, MysqlError } from '../protocol/errors.js';
import { PayloadReader } from '../protocol/reader.js';
import type { Line } from './server-transport.js';

const GOODBYE_MS = 1000;

/** The gateway's own statements, in UTF-8. Gives the rows of each, or rejects with the server's error. */
export function query(line: Line, sql: string): Promise<TextRow[][]> {
  return run(line, Command.Query, sql);
}

export async function run(line: Line, command: Command, argument: string): Promise<TextRow[][]> {
  line.channel.command(Buffer.concat([Buffer.of(command), Buffer.from(argument)]));
  const results: TextRow[][] = [];
  for (;;) {
    const rows: TextRow[] = [];
    results.push(rows);
    if (!((await readResult(line, rows)) & Status.MoreResults)) return results;
  }
}

/** As `query`, on a kept connection. Unless it rejects with the server's error, the connection is then destroyed. */
export async function queryWithin(
  backend: MysqlBackend,
  line: Line,
  sql: string,
  timeoutMs: number,
): Promise<TextRow[][]> {
  const { socket } = line.channel.exchange;
  const timer = deadline(timeoutMs, () => socket.destroy(new Error(`no answer within ${timeoutMs} ms`)));
  try {
    return await query(line, sql);
  } catch (error) {
    // The class 08 is the server's last word on a connection, such as at its shutdown.
    if (error instanceof MysqlError && !error.sqlState.startsWith('08')) throw error;
    socket.destroy();
    throw unreachable(backend, (error as Error).message);
  } finally {
    clearTimeout(timer);
  }
}

/** Settles once the server has let go, so that the connection no longer counts against the account's limit. */
export async function hangUp({ channel }: Line): Promise<void> {
  const { socket } = channel.exchange;
  if (socket.destroyed) return;
  channel.command(Buffer.of(Command.Quit));
  channel.exchange.release();
  const timer = deadline(GOODBYE_MS, () => socket.destroy());
  await once(socket.resume(), 'close').catch(() => undefined);
  clearTimeout(timer);
}

/** For a utf8mb4 connection without NO_BACKSLASH_ESCAPES. */
export function quote(text: string): string {
  return `'${text.replace(/['\\]/g, '$&$&')}'`;
}

/** Returns the status flags. */
async function readResult(line: Line, rows: TextRow[]): Promise<number> {
  const head = await next(line);
  if (head[0] === Marker.Ok) return statusOfOk(head);
  const hasEof = !(line.capabilities & Capability.DeprecateEof);
  const columns = Number(new PayloadReader(head).count());
  for (let skipped = 0; skipped < columns + Number(hasEof); skipped++) await next(line);
  for (;;) {
    const payload = await next(line);
    if (payload[0] === Marker.Eof && payload.length < FULL_PACKET) {
      return hasEof ? payload.readUInt16LE(3) : statusOfOk(payload);
    }
    const reader = new PayloadReader(payload);
    rows.push(Array.from({ length: columns }, () => reader.nullable()?.toString() ?? null));
  }
}

async function next({ channel }: Line): Promise<Buffer> {
  const payload = await channel.next();
  if (payload[0] === Marker.Error) throw decodeError(payload);
  return payload;
}

export function statusOfOk(payload: Buffer): number {
  const reader = new PayloadReader(payload, 1);
  reader.count();
  reader.count();
  return reader.int(2);
}
