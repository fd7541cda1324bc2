import { Marker } from './codes.js';
import { decodeError, type MysqlError } from './errors.js';
import { PayloadReader } from './reader.js';

/** The last packet of one result, decoded. */
export class Outcome {
  error: MysqlError | undefined = undefined;
  /** Undefined after an error, whose packet has no flags. */
  status: number | undefined = undefined;
  /** Where in the payload the flags are. */
  statusAt = 0;
  warnings = 0;
  affectedRows: number | bigint = 0;
  insertId: number | bigint = 0;
  /** Undefined unless it is a result set. */
  rows: number | undefined = undefined;
}

/** `hasEofPackets`: the connection was opened without CLIENT_DEPRECATE_EOF. */
export function decodeOutcome(chunk: Buffer, from: number, to: number, hasEofPackets: boolean): Outcome {
  const outcome = new Outcome();
  const marker = chunk[from];
  const reader = new PayloadReader(chunk, from + 1, to);
  if (marker === Marker.Error) {
    outcome.error = decodeError(chunk.subarray(from, to));
  } else if (marker === Marker.Eof && hasEofPackets) {
    outcome.warnings = reader.int(2);
    outcome.statusAt = reader.offset - from;
    outcome.status = reader.int(2);
  } else {
    outcome.affectedRows = reader.count();
    outcome.insertId = reader.count();
    outcome.statusAt = reader.offset - from;
    outcome.status = reader.int(2);
    outcome.warnings = reader.int(2);
  }
  return outcome;
}
