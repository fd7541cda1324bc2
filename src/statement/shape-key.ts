/**
 * What the texts of one shape have in common. A dialect's `scan` writes it into `scratch`, and then calls `finish`.
 * One object serves every text, so its fields hold until the next scan.
 */
export abstract class ShapeKeyBase {
  /** The key four bytes at a time, filled up with zeros. */
  readonly words: Int32Array;
  wordCount = 0;
  /** If not, the same bytes are another key in another encoding. */
  isAscii = true;
  sawComment = false;
  /** The same memory as `words`. */
  protected readonly scratch: Buffer;
  private length = 0;
  private encoding = '';

  constructor(maxKeyBytes: number) {
    this.words = new Int32Array(Math.ceil(maxKeyBytes / 4) + 1);
    this.scratch = Buffer.from(this.words.buffer);
  }

  toString(): string {
    const key = this.scratch.toString('latin1', 0, this.length);
    return this.isAscii ? key : `\0${this.encoding}\0${key}`;
  }

  /** `allBits`: the text's bytes that are in the key, joined by OR. */
  protected finish(length: number, allBits: number, encoding: string): void {
    this.isAscii = allBits < 0x80;
    this.encoding = encoding;
    this.length = length;
    let end = length;
    while (end & 3) this.scratch[end++] = 0;
    this.wordCount = end >> 2;
  }
}
