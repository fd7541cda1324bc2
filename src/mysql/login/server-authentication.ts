import { publicEncrypt, randomBytes } from 'node:crypto';
import { Marker } from '../protocol/codes.js';
import { decodeError, MysqlError } from '../protocol/errors.js';
import { terminated } from '../protocol/fields.js';
import { PayloadReader } from '../protocol/reader.js';
import type { PayloadChannel } from './client-login.js';
import { type Credentials, nativeKeyOf, passwordBytes } from './credentials.js';
import type { Greeting } from './greeting.js';
import { responsePayload } from './login-request.js';
import { AuthPacket, CACHING_SHA2, NATIVE, NONCE_BYTES, nativeProof, Sha2Step, sha2Proof, xor } from './plugins.js';
import { statusOfOk } from './text-query.js';

const SHA256 = 'sha256_password';
const SHA256_KEY_REQUEST = 1;
const CLEAR = 'mysql_clear_password';
const SIGNATURE_BYTES = 64;
/** What a key of 2048 bits holds under OAEP. */
const MOST_RSA_BYTES = 214;
const MOST_TURNS = 10;
const PROGRAM = Buffer.from('sluice');

export interface ServerLogin {
  /** Both names are in the character set of `collation`. */
  readonly user: Buffer;
  readonly database: Buffer;
  /** Undefined: the backend URL has no password. */
  readonly credentials: Credentials | undefined;
  /** An id that fits in a byte. */
  readonly collation: number;
  /** The `BEHAVIOUR` capabilities. */
  readonly behaviour: number;
}

interface Terms {
  readonly greeting: Greeting;
  readonly capabilities: number;
  /** TLS or a Unix socket, where a password may travel as it is. */
  readonly isPrivate: boolean;
}

/** Returns the status flags of the server's OK. */
export async function authenticateToServer(channel: PayloadChannel, login: ServerLogin, terms: Terms): Promise<number> {
  const { greeting, capabilities, isPrivate } = terms;
  const { user, database, credentials, collation } = login;
  const plugin = greeting.plugin === CACHING_SHA2 && credentials?.kind !== 'native-key' ? CACHING_SHA2 : NATIVE;
  let answers = new Answers(plugin, greeting.nonce, credentials, isPrivate);
  const names = { user, database, programName: PROGRAM };
  channel.send(responsePayload({ ...names, capabilities, collation, plugin, proof: answers.first() }));
  for (let turn = 0; turn < MOST_TURNS; turn++) {
    const payload = await channel.next();
    const reader = new PayloadReader(payload, 1);
    if (payload[0] === Marker.Error) throw answers.explain(decodeError(payload));
    if (payload[0] === Marker.Ok) return statusOfOk(payload);
    if (payload[0] === AuthPacket.Switch) {
      const asked = reader.terminated().toString();
      answers = new Answers(asked, reader.bytes().subarray(0, NONCE_BYTES), credentials, isPrivate);
      channel.send(answers.first());
    } else {
      const answer = answers.next(reader.bytes());
      if (answer) channel.send(answer);
    }
  }
  throw new Error('its authentication does not end');
}

/**
 * One plugin's side of an exchange. Where the right answer cannot be given, it gives a wrong one: a server counts
 * the handshakes that a host breaks off, and blocks it at `max_connect_errors`.
 */
class Answers {
  private readonly password: Buffer;
  private obstacle: string | undefined;

  constructor(
    private readonly plugin: string,
    private readonly nonce: Buffer,
    private readonly credentials: Credentials | undefined,
    private readonly isPrivate: boolean,
  ) {
    this.password = credentials?.kind === 'plain' ? passwordBytes(credentials) : Buffer.from(noise());
    if (credentials?.kind === 'native-key' && plugin !== NATIVE) {
      this.obstacle = `The server asks for ${plugin}, which needs auth.method=passthrough, or file with plain passwords`;
    }
  }

  first(): Buffer {
    const { plugin, nonce, credentials, password, isPrivate } = this;
    if (!credentials) return Buffer.alloc(0);
    if (plugin === NATIVE) return nativeProof(nativeKeyOf(credentials), nonce);
    if (plugin === CACHING_SHA2) return sha2Proof(password, nonce);
    if (plugin === SHA256) return isPrivate ? terminated(password) : Buffer.of(SHA256_KEY_REQUEST);
    if (plugin === CLEAR && isPrivate) return terminated(password);
    this.obstacle = `The server asks for ${plugin}, which Sluice does not speak${plugin === CLEAR ? ' without TLS' : ''}`;
    return plugin === 'client_ed25519' ? randomBytes(SIGNATURE_BYTES) : terminated(noise());
  }

  next(data: Buffer): Buffer | undefined {
    if (this.plugin !== CACHING_SHA2 && this.plugin !== SHA256) return terminated(noise());
    if (data.length > 1) {
      const fits = this.password.length < MOST_RSA_BYTES;
      if (!fits) this.obstacle = 'The password is too long for RSA, so the server must offer TLS';
      return publicEncrypt(data, xor(terminated(fits ? this.password : noise()), this.nonce));
    }
    if (data[0] === Sha2Step.FastSuccess) return undefined;
    return this.isPrivate ? terminated(this.password) : Buffer.of(Sha2Step.PublicKeyRequest);
  }

  explain(error: MysqlError): MysqlError {
    return this.obstacle ? new PluginMismatch(error, this.obstacle) : error;
  }
}

/** The server refused a login whose password it was never shown. */
export class PluginMismatch extends MysqlError {
  constructor(
    { code, sqlState, message }: MysqlError,
    readonly obstacle: string,
  ) {
    super(code, sqlState, `${message}. ${obstacle}`);
  }
}

function noise(): string {
  return randomBytes(16).toString('hex');
}
