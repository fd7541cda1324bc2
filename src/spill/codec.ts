import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import { deflateRaw, inflateRaw } from 'node:zlib';

const CIPHER = 'aes-256-gcm';
const TAG_BYTES = 16;
/** Large chunks keep a frame to one trip through the thread pool. */
const ZLIB = { level: 1, chunkSize: 256 * 1024 };
const deflate = promisify(deflateRaw);
const inflate = promisify(inflateRaw);

/** Turns the frames of one file into what is stored, and back. Its key exists only here. */
export class Codec {
  private readonly key: Buffer | undefined;

  constructor(
    private readonly compresses: boolean,
    encrypts: boolean,
  ) {
    this.key = encrypts ? randomBytes(32) : undefined;
  }

  /** No two frames may have the same `position`, which is their nonce. So a frame that is moved fails its check. */
  async encode(bytes: Buffer, position: number): Promise<Buffer> {
    const packed = this.compresses ? await deflate(bytes, ZLIB) : bytes;
    if (!this.key) return packed;
    const cipher = createCipheriv(CIPHER, this.key, nonceOf(position));
    return Buffer.concat([cipher.update(packed), cipher.final(), cipher.getAuthTag()]);
  }

  async decode(stored: Buffer, position: number): Promise<Buffer> {
    let packed = stored;
    if (this.key) {
      const decipher = createDecipheriv(CIPHER, this.key, nonceOf(position), { authTagLength: TAG_BYTES });
      packed = decipher.setAuthTag(stored.subarray(-TAG_BYTES)).update(stored.subarray(0, -TAG_BYTES));
      decipher.final();
    }
    return this.compresses ? inflate(packed, ZLIB) : packed;
  }
}

function nonceOf(position: number): Buffer {
  const nonce = Buffer.alloc(12);
  nonce.writeBigUInt64BE(BigInt(position));
  return nonce;
}
