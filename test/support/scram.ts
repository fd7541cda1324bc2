import { createHash, createHmac, pbkdf2Sync, randomBytes } from 'node:crypto';

const hmac = (key: Buffer, text: string): Buffer => createHmac('sha256', key).update(text).digest();

/** The client's side of SCRAM-SHA-256 (RFC 7677), without channel binding. */
export class ScramClient {
  private readonly bare = `n=,r=${randomBytes(18).toString('base64')}`;
  readonly first = `n,,${this.bare}`;
  /** What a server that knows the verifier answers to `final`. */
  expectedSignature = '';

  final(password: string, serverFirst: string): string {
    const [nonce, salt = '', rounds] = serverFirst.split(',').map((attribute) => attribute.slice(2));
    const salted = pbkdf2Sync(password, Buffer.from(salt, 'base64'), Number(rounds), 32, 'sha256');
    const withoutProof = `c=biws,r=${nonce}`;
    const exchange = `${this.bare},${serverFirst},${withoutProof}`;
    const clientKey = hmac(salted, 'Client Key');
    const signature = hmac(createHash('sha256').update(clientKey).digest(), exchange);
    const proof = Buffer.from(clientKey.map((byte, index) => byte ^ signature.readUInt8(index)));
    this.expectedSignature = `v=${hmac(hmac(salted, 'Server Key'), exchange).toString('base64')}`;
    return `${withoutProof},p=${proof.toString('base64')}`;
  }
}
