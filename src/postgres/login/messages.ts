import { createHash } from 'node:crypto';
import { Backend, Frontend } from '../protocol/codes.js';
import { MessageWriter } from '../protocol/writer.js';

const PROTOCOL_3_0 = 3 << 16;
export const ALPN_PROTOCOL = 'postgresql';

/** What stands in place of the protocol version in a first packet that is not a start-up. */
export const Request = { Cancel: 80877102, Ssl: 80877103, GssEncryption: 80877104 } as const;

export const Auth = { Ok: 0, Cleartext: 3, Md5: 5, Sasl: 10, SaslContinue: 11, SaslFinal: 12 } as const;

export const SCRAM = 'SCRAM-SHA-256';
export const SCRAM_PLUS = 'SCRAM-SHA-256-PLUS';
export const BOUND_HEADER = 'p=tls-server-end-point,,';

const writer: MessageWriter = new MessageWriter();

export const SSL_REQUEST: Buffer = writer.begin().int32(Request.Ssl).end().take();

/** `data` holds one character per byte. */
export function authentication(code: number, data = ''): Buffer {
  return writer.begin(Backend.Authentication).int32(code).text(data, 'latin1').end().take();
}

export function negotiateProtocolVersion(unknownOptions: readonly string[]): Buffer {
  writer.begin(Backend.NegotiateProtocolVersion).int32(PROTOCOL_3_0).int32(unknownOptions.length);
  for (const option of unknownOptions) writer.cstring(option, 'latin1');
  return writer.end().take();
}

export function startupMessage(
  user: string,
  database: string,
  settings: Readonly<Record<string, string>> = {},
): Buffer {
  writer.begin().int32(PROTOCOL_3_0);
  for (const [name, value] of Object.entries({ user, database, ...settings })) writer.cstring(name).cstring(value);
  return writer.byte(0).end().take();
}

export function cancelRequest(pid: number, secret: number): Buffer {
  return writer.begin().int32(Request.Cancel).int32(pid).int32(secret).end().take();
}

/** `password` holds one character per byte. */
export function passwordMessage(password: string): Buffer {
  return writer.begin(Frontend.Password).cstring(password, 'latin1').end().take();
}

export function saslInitialResponse(mechanism: string, data: string): Buffer {
  return writer.begin(Frontend.Password).cstring(mechanism).int32(data.length).text(data, 'latin1').end().take();
}

export function saslResponse(data: string): Buffer {
  return writer.begin(Frontend.Password).text(data, 'latin1').end().take();
}

/** SCRAM's `c=` attribute. */
export function bindingAttribute(header: string, data: Buffer | undefined): string {
  return Buffer.concat([Buffer.from(header), data ?? Buffer.alloc(0)]).toString('base64');
}

export function md5Hex(text: string, suffix: Buffer | string): string {
  return createHash('md5').update(text, 'latin1').update(suffix).digest('hex');
}
