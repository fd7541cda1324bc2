import { randomBytes } from 'node:crypto';
import { TLSSocket } from 'node:tls';
import { sameSecret } from '../../accounts/digest.js';
import { endPointHash } from '../../accounts/end-point-hash.js';
import { clientProof, deriveKeys, MAX_ITERATIONS, type ScramKeys, serverSignature } from '../../accounts/scram.js';
import type { Md5Secret, PlainSecret } from '../../accounts/secret.js';
import { SqlError } from '../../errors.js';
import { ServerError } from '../protocol/backend.js';
import { Backend } from '../protocol/codes.js';
import { MessageReader } from '../protocol/reader.js';
import type { Exchange } from './exchange.js';
import {
  Auth,
  BOUND_HEADER,
  bindingAttribute,
  md5Hex,
  passwordMessage,
  SCRAM,
  SCRAM_PLUS,
  saslInitialResponse,
  saslResponse,
  startupMessage,
} from './messages.js';

const MESSAGE_BYTES = 1024 * 1024;

export type Credentials = PlainSecret | Md5Secret | ScramKeys;

export interface ServerLogin {
  readonly user: string;
  readonly database: string;
  /** Undefined will do only for a server that asks for no password. */
  readonly credentials: Credentials | undefined;
  readonly settings?: Readonly<Record<string, string>>;
}

/** The next message that is not a notice. An ErrorResponse is thrown. */
export async function serverMessage(exchange: Exchange): Promise<Buffer> {
  for (;;) {
    const message = await exchange.message(MESSAGE_BYTES);
    if (message[0] === Backend.ErrorResponse) throw new ServerError(message);
    if (message[0] !== Backend.NoticeResponse) return message;
  }
}

/** Goes from the start-up packet to AuthenticationOk. False: the server asked for no password. */
export async function authenticateToServer(exchange: Exchange, login: ServerLogin): Promise<boolean> {
  const { user, credentials } = login;
  exchange.send(startupMessage(user, login.database, login.settings));
  const request = await nextRequest(exchange);
  if (request.code === Auth.Ok) return false;
  if (request.code === Auth.Sasl) {
    await scramLogin(exchange, login, request.data.toString().split('\0'));
  } else if (request.code === Auth.Md5) {
    if (!credentials || credentials.kind === 'scram-keys') throw cannotAnswer(login, 'an MD5 password');
    const hash = credentials.kind === 'md5' ? credentials.hash : md5Hex(credentials.password, user);
    exchange.send(passwordMessage(`md5${md5Hex(hash, request.data)}`));
  } else if (request.code === Auth.Cleartext) {
    if (credentials?.kind !== 'plain') throw cannotAnswer(login, 'the password itself');
    exchange.send(passwordMessage(credentials.password));
  } else {
    throw new SqlError('28000', `the server asks for an authentication method (${request.code}) that Sluice lacks`, {
      hint: "Give the gateway's address scram-sha-256 in the server's pg_hba.conf.",
    });
  }
  await expectRequest(exchange, Auth.Ok);
  return true;
}

async function scramLogin(exchange: Exchange, login: ServerLogin, mechanisms: readonly string[]): Promise<void> {
  const { credentials } = login;
  if (!credentials || credentials.kind === 'md5') throw cannotAnswer(login, 'a SCRAM proof');
  const { socket } = exchange;
  const certificateHash = socket instanceof TLSSocket ? endPointHash(socket.getPeerCertificate().raw) : undefined;
  const bindingData = mechanisms.includes(SCRAM_PLUS) ? certificateHash : undefined;
  const header = bindingData ? BOUND_HEADER : certificateHash ? 'y,,' : 'n,,';
  const clientNonce = randomBytes(18).toString('base64');
  const bare = `n=,r=${clientNonce}`;
  exchange.send(saslInitialResponse(bindingData ? SCRAM_PLUS : SCRAM, header + bare));

  const serverFirst = await expectRequest(exchange, Auth.SaslContinue);
  const [, nonce, salt, count] = /^r=([^,]+),s=([^,]+),i=([1-9]\d*)(?:,|$)/.exec(serverFirst) ?? [];
  const iterations = Number(count);
  if (!salt || !nonce?.startsWith(clientNonce)) throw new Error('malformed SCRAM message');
  if (iterations > MAX_ITERATIONS) throw new Error(`it asks for more than ${MAX_ITERATIONS} SCRAM iterations`);
  const keys = credentials.kind === 'plain' ? await deriveKeys(credentials, salt, iterations) : credentials;
  if (keys.verifier.salt !== salt || keys.verifier.iterations !== iterations) {
    throw cannotAnswer(login, 'a proof for another SCRAM verifier than the one that the client was checked against');
  }
  const unproven = `c=${bindingAttribute(header, bindingData)},r=${nonce}`;
  const transcript = `${bare},${serverFirst},${unproven}`;
  exchange.send(saslResponse(`${unproven},p=${clientProof(keys, transcript)}`));
  const [signature = ''] = (await expectRequest(exchange, Auth.SaslFinal)).split(',');
  if (!sameSecret(signature, `v=${serverSignature(keys.verifier, transcript)}`)) {
    throw new Error('its SCRAM signature is wrong');
  }
}

async function nextRequest(exchange: Exchange): Promise<{ code: number; data: Buffer }> {
  const message = await serverMessage(exchange);
  if (message[0] !== Backend.Authentication) throw new Error('it does not speak the PostgreSQL protocol');
  const reader = new MessageReader(message);
  return { code: reader.int32(), data: reader.bytes(reader.remaining) };
}

async function expectRequest(exchange: Exchange, expected: number): Promise<string> {
  const { code, data } = await nextRequest(exchange);
  if (code !== expected) throw new Error(`it sent authentication message ${code} in place of ${expected}`);
  return data.toString();
}

function cannotAnswer({ user, credentials }: ServerLogin, wanted: string): SqlError {
  if (!credentials) return new SqlError('28P01', `the server asks for a password for user "${user}", and none is set`);
  return new SqlError('28P01', `the verifier of user "${user}" cannot be reused: the server asks for ${wanted}`, {
    hint: "If the password has changed, connect again. Otherwise use auth.method=passthrough, or auth.method=file with the plain password or the server's own verifier.",
  });
}
