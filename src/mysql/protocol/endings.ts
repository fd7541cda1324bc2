import { Capability, Command, Marker } from './codes.js';
import { count, int, packets } from './fields.js';

// The packets that end a session, a reply, or a part of one.

export const QUIT: Buffer = packets(Buffer.of(Command.Quit), 0);

export function okPayload(status: number, warnings = 0, marker: Marker = Marker.Ok): Buffer {
  return Buffer.concat([Buffer.of(marker), count(0), count(0), int(2, status), int(2, warnings)]);
}

export function eofPayload(status: number, warnings = 0): Buffer {
  return Buffer.concat([Buffer.of(Marker.Eof), int(2, warnings), int(2, status)]);
}

/** What follows the last row. */
export function endOfRows(capabilities: number, status: number, warnings = 0): Buffer {
  return capabilities & Capability.DeprecateEof
    ? okPayload(status, warnings, Marker.Eof)
    : eofPayload(status, warnings);
}
