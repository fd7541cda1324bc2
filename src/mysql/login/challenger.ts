import { generateKeyPair, type KeyObject, privateDecrypt } from 'node:crypto';
import { promisify } from 'node:util';
import { sameSecret } from '../../accounts/digest.js';
import { isLoopback } from '../../accounts/network.js';
import { isNativeVerifier, type PlainSecret } from '../../accounts/secret.js';
import { Capability } from '../protocol/codes.js';
import { terminated } from '../protocol/fields.js';
import type { Applicant } from './applicant.js';
import { type Credentials, type NativeKey, nativeKeyOf, passwordBytes } from './credentials.js';
import { AuthPacket, CACHING_SHA2, NATIVE, newNonce, Sha2Step, sha1, sha2Proof, xor } from './plugins.js';
import { accessDenied, clientTooOld } from './refusals.js';

/** Cloud providers' access tokens travel as passwords. */
const MOST_PASSWORD_BYTES = 65_535;
const RSA_BITS = 2048;

interface Proof {
  readonly proof: Buffer;
  readonly nonce: Buffer;
}

/** Makes clients prove their passwords. Each method rejects with 1045 for a wrong or empty one. */
export class Challenger {
  private keys: Promise<{ publicKey: KeyObject; privateKey: KeyObject }> | undefined;

  /** `verifiers` are as the server stores them: a star and 40 hex digits. */
  async native(applicant: Applicant, verifiers: readonly string[]): Promise<NativeKey> {
    const { proof, nonce } = await proofFor(applicant, NATIVE);
    for (const verifier of verifiers.filter(isNativeVerifier)) {
      const key = xor(proof, sha1(nonce, Buffer.from(verifier.slice(1), 'hex')));
      if (sameSecret(nativeVerifier(key), verifier.toUpperCase())) {
        return { kind: 'native-key', key: key.toString('hex') };
      }
    }
    throw denied(applicant);
  }

  /**
   * Passes a client at once if it has one of the `known` passwords. Any other is asked for the password itself, which
   * the caller must still check.
   */
  async sha2(applicant: Applicant, known: readonly PlainSecret[]): Promise<PlainSecret> {
    const { proof, nonce } = await proofFor(applicant, CACHING_SHA2);
    const proves = (secret: PlainSecret): boolean =>
      sameSecret(sha2Proof(passwordBytes(secret), nonce).toString('hex'), proof.toString('hex'));
    const secret = known.find(proves);
    applicant.channel.send(Buffer.of(AuthPacket.MoreData, secret ? Sha2Step.FastSuccess : Sha2Step.FullExchange));
    if (secret) return secret;
    const text = await this.readPassword(applicant, nonce);
    if (text.length < 2 || text.length > MOST_PASSWORD_BYTES || text.indexOf(0) !== text.length - 1) {
      throw denied(applicant);
    }
    return { kind: 'plain', password: text.toString('latin1', 0, text.length - 1) };
  }

  /** Checks a password that the gateway has, by the plugin that the client began with. Undefined fits nobody. */
  async plain(applicant: Applicant, secret: PlainSecret | undefined): Promise<Credentials> {
    if (applicant.request.plugin === CACHING_SHA2) {
      const given = await this.sha2(applicant, secret ? [secret] : []);
      if (!secret || !sameSecret(given.password, secret.password)) throw denied(applicant);
      return secret;
    }
    const key = await this.native(applicant, secret ? [nativeVerifier(nativeKeyOf(secret))] : []);
    return secret ?? key;
  }

  /** With its closing zero byte. */
  private async readPassword({ channel, encrypted, address }: Applicant, nonce: Buffer): Promise<Buffer> {
    let answer = await channel.next();
    if (encrypted) return answer;
    // MariaDB's client library takes loopback for secure, and sends the password as it is.
    if (isLoopback(address) && answer.length !== RSA_BITS / 8 && answer.at(-1) === 0) return answer;
    this.keys ??= promisify(generateKeyPair)('rsa', { modulusLength: RSA_BITS });
    const { publicKey, privateKey } = await this.keys;
    if (answer.length === 1 && answer[0] === Sha2Step.PublicKeyRequest) {
      const pem = publicKey.export({ type: 'spki', format: 'pem' });
      channel.send(Buffer.concat([Buffer.of(AuthPacket.MoreData), Buffer.from(pem)]));
      answer = await channel.next();
    }
    try {
      return xor(privateDecrypt(privateKey, answer), nonce);
    } catch {
      return Buffer.alloc(0);
    }
  }
}

function nativeVerifier(key: Buffer): string {
  return `*${sha1(key).toString('hex').toUpperCase()}`;
}

/** The proof in the request if it is of this plugin, else the answer to an auth switch. */
async function proofFor(applicant: Applicant, plugin: string): Promise<Proof> {
  const { channel, request, user, address } = applicant;
  let { nonce } = applicant;
  let { proof } = request;
  const canSwitch = (request.capabilities & Capability.PluginAuth) !== 0;
  // A client that expects to be switched may send no proof at first.
  if (!nonce || request.plugin !== plugin || (canSwitch && proof.length === 0)) {
    if (!canSwitch) throw clientTooOld();
    nonce = newNonce();
    channel.send(Buffer.concat([Buffer.of(AuthPacket.Switch), terminated(plugin), terminated(nonce)]));
    proof = await channel.next();
  }
  if (proof.length <= 1) throw accessDenied(user, address, false);
  return { proof, nonce };
}

function denied({ user, address }: Applicant): Error {
  return accessDenied(user, address);
}
