import { HEADER_BYTES, Marker, Status } from '../protocol/codes.js';
import { count, counted, int } from '../protocol/fields.js';
import type { Outcome } from '../protocol/outcome.js';
import { PayloadReader } from '../protocol/reader.js';
import type { Answer } from '../server/answer.js';

const STATE_CHANGED = 0x4000;
/** The kinds of tracked change that give a transaction's characteristics and state. */
const ABOUT_TRANSACTION = [4, 5];
const NO_MESSAGE: Buffer = counted('');

export interface OkPacket {
  readonly affectedRows: number;
  readonly insertId: number | bigint;
  readonly status: number;
  readonly warnings: number;
  /** The message and whatever session tracking reports, as they travel. */
  readonly tail: Buffer;
}

export function okPacketOf({ outcome, ending }: Answer): OkPacket {
  const { affectedRows, insertId, status = 0, statusAt, warnings } = outcome as Outcome;
  const tail = (ending as Buffer).subarray(HEADER_BYTES + statusAt + 4);
  return { affectedRows: Number(affectedRows), insertId, status, warnings, tail };
}

export function encodeOk({ affectedRows, insertId, status, warnings, tail }: OkPacket): Buffer {
  const counts = [count(affectedRows), count(insertId), int(2, status), int(2, warnings)];
  return Buffer.concat([Buffer.of(Marker.Ok), ...counts, tail]);
}

/** What a statement would have reported, had it been a transaction by itself. A client may be tracking its GTID. */
export function asAutocommitted(statement: OkPacket, commit: OkPacket): OkPacket {
  const status = statement.status & ~(Status.InTransaction | STATE_CHANGED);
  if (!((statement.status | commit.status) & STATE_CHANGED)) return { ...statement, status };
  const message = new PayloadReader(statement.tail.length > 0 ? statement.tail : NO_MESSAGE).counted();
  const changes = Buffer.concat([...changesIn(statement), ...changesIn(commit)]);
  if (changes.length === 0) return { ...statement, status, tail: message.length > 0 ? counted(message) : message };
  return { ...statement, status: status | STATE_CHANGED, tail: Buffer.concat([counted(message), counted(changes)]) };
}

/** MySQL reports the end of an explicit transaction even to a session that does not track transactions. */
function changesIn({ status, tail }: OkPacket): Buffer[] {
  if (!(status & STATE_CHANGED)) return [];
  const parts = new PayloadReader(tail);
  parts.counted();
  const changes: Buffer[] = [];
  for (const reader = new PayloadReader(parts.counted()); reader.remaining > 0; ) {
    const [kind, data] = [reader.int(1), reader.counted()];
    if (!ABOUT_TRANSACTION.includes(kind)) changes.push(Buffer.of(kind), counted(data));
  }
  return changes;
}
