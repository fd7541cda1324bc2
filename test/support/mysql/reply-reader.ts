import { Cursor, FULL_PACKET, show } from './bytes.js';
import type { Command } from './commands.js';
import {
  type Column,
  decodeColumn,
  decodeEof,
  decodeFailure,
  decodeOk,
  decodeRow,
  type Ending,
  type Packet,
  type Reply,
} from './reply.js';
import type { PacketSocket } from './socket.js';

export interface Listener {
  readonly link: PacketSocket;
  readonly hasEofPackets: boolean;
  /** The columns of each statement's last execution, which COM_STMT_FETCH does not repeat. */
  readonly cursors: Map<number, Column[]>;
  upload(name: string): void | Promise<void>;
}

/** An error packet ends a reply wherever it comes. */
class Ended extends Error {}

/** Reads one command's whole reply into `reply`, and throws at anything that the protocol does not allow there. */
export async function readReply(listener: Listener, command: Command, reply: Reply): Promise<void> {
  const { link, hasEofPackets, cursors } = listener;
  const isBinary = command.answer !== 'text';
  const statementId = command.statement?.id ?? -1;
  const isEnding = (payload: Buffer): boolean =>
    payload[0] === 254 && payload.length < (hasEofPackets ? 9 : FULL_PACKET);
  // Servers answer some commands with a true EOF packet whatever the client asked for.
  const ending = (payload: Buffer): Ending =>
    add(hasEofPackets || payload.length === 5 ? decodeEof(payload) : decodeOk(payload));

  function add<Kind extends Packet>(packet: Kind): Kind {
    reply.packets.push(packet);
    return packet;
  }

  async function next(): Promise<Buffer> {
    const payload = await link.read();
    if (payload[0] !== 255) return payload;
    add(decodeFailure(payload));
    throw new Ended();
  }

  async function definitions(count: number): Promise<Column[]> {
    const columns = [];
    while (columns.length < count) columns.push(add(decodeColumn(await next())));
    if (count > 0 && hasEofPackets) add(decodeEof(await next()));
    return columns;
  }

  async function untilEnding(decode: (payload: Buffer) => Packet): Promise<Ending> {
    for (;;) {
      const payload = await next();
      if (isEnding(payload)) return ending(payload);
      add(decode(payload));
    }
  }

  const rows = (columns: readonly Column[]): Promise<Ending> =>
    untilEnding((payload) => ({ kind: 'row', values: decodeRow(payload, columns, isBinary) }));

  async function result(): Promise<Ending> {
    const payload = await next();
    if (payload[0] === 0) return add(decodeOk(payload));
    if (isEnding(payload)) return ending(payload);
    if (payload[0] === 251) {
      await listener.upload(add({ kind: 'file', text: show(payload.subarray(1)) }).text);
      return result();
    }
    const header = new Cursor(payload);
    const count = Number(header.length());
    if (!header.isDone) throw new Error(`Not the start of a result: ${payload.toString('hex', 0, 40)}`);
    const columns = await definitions(count);
    cursors.set(statementId, columns);
    const early = hasEofPackets ? reply.end.status : [];
    if (early.includes('cursor')) return reply.end;
    const last = await rows(columns);
    // MySQL's last EOF after OUT parameters says that nothing follows, and then an OK does.
    return early.includes('outParameters') ? { ...last, status: ['more'] } : last;
  }

  async function prepared(): Promise<void> {
    const at = new Cursor(await next());
    const [, id, columns, parameters, , warnings] = [
      at.take(1),
      at.int(4),
      at.int(2),
      at.int(2),
      at.take(1),
      at.int(2),
    ];
    reply.statementId = id;
    add({ kind: 'prepared', columns, parameters, warnings });
    await definitions(parameters);
    await definitions(columns);
  }

  try {
    if (command.answer === 'prepared') await prepared();
    else if (command.answer === 'fetched') await rows(cursors.get(statementId) ?? []);
    else if (command.answer === 'fields') await untilEnding(decodeColumn);
    else if (command.answer === 'string') add({ kind: 'string', text: show(await next()).replace(/[\d.]+/g, '#') });
    else while ((await result()).status.includes('more'));
  } catch (error) {
    if (!(error instanceof Ended)) throw error;
  }
}
