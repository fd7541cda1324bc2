import { randomBytes } from 'node:crypto';
import { digestOf, sameSecret } from '../../accounts/digest.js';
import { deriveKeys, recoverKeys, type ScramKeys, serverSignature } from '../../accounts/scram.js';
import type { Md5Secret, PlainSecret, ScramVerifier, Secret } from '../../accounts/secret.js';
import { GatewayError } from '../../errors.js';
import type { ClientChannel } from './client-channel.js';
import { Auth, authentication, BOUND_HEADER, bindingAttribute, md5Hex, SCRAM, SCRAM_PLUS } from './messages.js';
import type { Credentials } from './server-authentication.js';

const ANSWER_BYTES = 2048;
/** Cloud providers' access tokens travel as passwords. */
const PASSWORD_BYTES = 65_535;
const ITERATIONS = 4096;
const CLIENT_FIRST = /^((?:[ny]|p=[^,]*),,)(n=[^,]*,r=([\x21-\x2b\x2d-\x7e]+)(?:,.*)?)$/s;
const CLIENT_FINAL = /^(c=([^,]*),r=([^,]*)(?:,.*)?),p=([A-Za-z0-9+/]{43}=)$/s;

/** Makes clients prove their passwords. */
export class Challenger {
  private readonly derived = new WeakMap<PlainSecret, Promise<ScramKeys>>();

  /** Undefined for a wrong password. Without a secret, the exchange looks the same and always fails. */
  async challenge(channel: ClientChannel, user: string, secret: Secret | undefined): Promise<Credentials | undefined> {
    if (secret?.kind === 'md5') return md5Exchange(channel, secret);
    if (secret?.kind === 'scram') return scramExchange(channel, secret);
    // The same at each try, as a stored salt is.
    const salt = Buffer.from(digestOf(['salt', user]), 'base64url').toString('base64', 0, 16);
    if (!secret) {
      const noKey = randomBytes(32).toString('base64');
      await scramExchange(channel, { kind: 'scram', iterations: ITERATIONS, salt, storedKey: noKey, serverKey: noKey });
      return undefined;
    }
    const keys = this.derived.get(secret) ?? deriveKeys(secret, salt, ITERATIONS);
    this.derived.set(secret, keys);
    return (await scramExchange(channel, (await keys).verifier)) && secret;
  }
}

export async function askPassword(channel: ClientChannel): Promise<PlainSecret> {
  const answer = await channel.ask(Auth.Cleartext, '', PASSWORD_BYTES);
  const password = answer.cstring('latin1');
  answer.finish();
  return { kind: 'plain', password };
}

async function md5Exchange(channel: ClientChannel, secret: Md5Secret): Promise<Md5Secret | undefined> {
  const salt = randomBytes(4);
  const answer = await channel.ask(Auth.Md5, salt.toString('latin1'), ANSWER_BYTES);
  return sameSecret(answer.cstring(), `md5${md5Hex(secret.hash, salt)}`) ? secret : undefined;
}

async function scramExchange(channel: ClientChannel, verifier: ScramVerifier): Promise<ScramKeys | undefined> {
  const { bindingData } = channel;
  const offered = bindingData ? [SCRAM_PLUS, SCRAM] : [SCRAM];
  const initial = await channel.ask(Auth.Sasl, `${offered.join('\0')}\0\0`, ANSWER_BYTES);
  const mechanism = initial.cstring();
  if (!offered.includes(mechanism)) throw violation('client selected an invalid SASL authentication mechanism');
  const clientFirst = initial.value()?.toString() ?? (await continueSasl(channel, ''));
  const [, header, bare, clientNonce] = CLIENT_FIRST.exec(clientFirst) ?? [];
  if (!header) throw violation('malformed SCRAM message');
  const bound = mechanism === SCRAM_PLUS;
  // "y" says that the client saw no offer of channel binding, so somebody removed it on the way.
  const headers = bound ? [BOUND_HEADER] : bindingData ? ['n,,'] : ['n,,', 'y,,'];
  if (!headers.includes(header)) throw violation('SCRAM channel binding negotiation error');

  const nonce = clientNonce + randomBytes(18).toString('base64');
  const serverFirst = `r=${nonce},s=${verifier.salt},i=${verifier.iterations}`;
  const [, unproven, binding, echoed, proof] = CLIENT_FINAL.exec(await continueSasl(channel, serverFirst)) ?? [];
  if (!proof || echoed !== nonce) throw violation('malformed SCRAM message');
  if (binding !== bindingAttribute(header, bound ? bindingData : undefined)) {
    throw violation('SCRAM channel binding check failed');
  }
  const transcript = `${bare},${serverFirst},${unproven}`;
  const keys = recoverKeys(verifier, transcript, proof);
  if (keys) channel.send(authentication(Auth.SaslFinal, `v=${serverSignature(verifier, transcript)}`));
  return keys;
}

async function continueSasl(channel: ClientChannel, data: string): Promise<string> {
  const answer = await channel.ask(Auth.SaslContinue, data, ANSWER_BYTES);
  return answer.bytes(answer.remaining).toString();
}

function violation(message: string): GatewayError {
  return new GatewayError('protocol-violation', message);
}
