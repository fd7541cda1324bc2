import { Capability } from '../protocol/codes.js';
import { MysqlError } from '../protocol/errors.js';
import { counted, int, terminated } from '../protocol/fields.js';
import { PayloadReader } from '../protocol/reader.js';
import { NATIVE } from './plugins.js';
import { clientTooOld } from './refusals.js';

/** The fields before the user's name. A request for TLS has only these. */
const HEAD_BYTES = 32;
const LARGEST_PACKET = 1 << 30;
const MOST_ATTRIBUTE_BYTES = 65_535;
const NOTHING = Buffer.alloc(0);

/** A handshake response or a COM_CHANGE_USER. Names are in the character set of `collation`. */
export interface LoginRequest {
  readonly capabilities: number;
  readonly collation: number;
  readonly user: Buffer;
  readonly proof: Buffer;
  readonly database: Buffer;
  readonly plugin: string;
  readonly programName: Buffer;
}

export function asksForTls(payload: Buffer): boolean {
  return payload.length >= 2 && (payload.readUInt16LE(0) & Capability.Ssl) !== 0;
}

export function decodeResponse(payload: Buffer, offered: number): LoginRequest {
  if (payload.length >= 2 && !(payload.readUInt16LE(0) & Capability.Protocol41)) throw clientTooOld();
  return decoding(payload, (reader) => {
    const capabilities = reader.int(4) & offered;
    reader.skip(4);
    const collation = reader.int(1);
    reader.skip(HEAD_BYTES - reader.offset);
    const user = reader.terminated();
    const proof = capabilities & Capability.PluginAuthLenencData ? reader.counted() : reader.bytes(reader.int(1));
    const database = capabilities & Capability.ConnectWithDb ? lastString(reader) : NOTHING;
    return { capabilities, collation, user, proof, database, ...readTail(reader, capabilities) };
  });
}

/** `collation` stays in force if the packet names none. */
export function decodeChangeUser(payload: Buffer, capabilities: number, collation: number): LoginRequest {
  return decoding(payload, (reader) => {
    reader.skip(1);
    const [user, proof, database] = [reader.terminated(), reader.bytes(reader.int(1)), reader.terminated()];
    const asked = reader.remaining > 0 ? reader.int(2) : 0;
    return { capabilities, collation: asked || collation, user, proof, database, ...readTail(reader, capabilities) };
  });
}

export function responseHead(capabilities: number, collation: number): Buffer {
  return Buffer.concat([int(4, capabilities), int(4, LARGEST_PACKET), int(1, collation)], HEAD_BYTES);
}

export function responsePayload(request: LoginRequest): Buffer {
  const { capabilities } = request;
  const attributes = Buffer.concat([counted('program_name'), counted(request.programName)]);
  return Buffer.concat([
    responseHead(capabilities, request.collation),
    terminated(request.user),
    counted(request.proof),
    capabilities & Capability.ConnectWithDb ? terminated(request.database) : NOTHING,
    terminated(request.plugin),
    capabilities & Capability.ConnectAttrs ? counted(attributes) : NOTHING,
  ]);
}

export function badHandshake(): MysqlError {
  return new MysqlError(1043, '08S01', 'Bad handshake');
}

function decoding(payload: Buffer, decode: (reader: PayloadReader) => LoginRequest): LoginRequest {
  try {
    return decode(new PayloadReader(payload));
  } catch {
    throw badHandshake();
  }
}

/** Some clients leave out fields at the end that their capabilities announce, and servers let them. */
function lastString(reader: PayloadReader): Buffer {
  return reader.remaining > 0 ? reader.terminated() : NOTHING;
}

function readTail(reader: PayloadReader, capabilities: number): Pick<LoginRequest, 'plugin' | 'programName'> {
  const plugin = capabilities & Capability.PluginAuth ? lastString(reader).toString() : '';
  const attributes = capabilities & Capability.ConnectAttrs && reader.remaining > 0 ? reader.counted() : NOTHING;
  if (attributes.length > MOST_ATTRIBUTE_BYTES) throw badHandshake();
  let programName: Buffer = NOTHING;
  for (const pairs = new PayloadReader(attributes); pairs.remaining > 0; ) {
    const [name, value] = [pairs.counted(), pairs.counted()];
    if (name.toString() === 'program_name') programName = value;
  }
  return { plugin: plugin || NATIVE, programName };
}
