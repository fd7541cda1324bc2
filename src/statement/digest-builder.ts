import { createHash } from 'node:crypto';

// Users store digests in classifiers, so nothing here may change. docs/fixed-plans.md gives the definition.

export const MAX_NORMALIZED_LENGTH = 65_536;
const MAX_HELD_TOKENS = 8192;

export interface Digest {
  readonly digest: string;
  readonly normalized: string;
}

/** An open IN list. Both numbers are offsets into the output. */
interface List {
  previousItem: number | undefined;
  item: number;
}

/** Joins normalized tokens, drops the repeated items of IN lists, and hashes the result. */
export class DigestBuilder {
  private readonly hash = createHash('md5');
  private readonly out: string[] = [];
  private readonly brackets: (List | undefined)[] = [];
  private openLists = 0;
  private head = '';

  add(text: string): void {
    this.out.push(text);
  }

  /** Takes back a token that was given to `add`. */
  dropLast(): void {
    this.out.pop();
  }

  open(bracket: string, isInList: boolean): void {
    this.out.push(bracket);
    this.brackets.push(isInList ? { previousItem: undefined, item: this.out.length } : undefined);
    if (isInList) this.openLists++;
  }

  comma(): void {
    this.endItem();
    if (this.openLists === 0 && this.out.length > MAX_HELD_TOKENS) this.flush(' ');
    this.out.push(',');
  }

  close(bracket: string): void {
    this.endItem();
    this.out.push(bracket);
    if (this.brackets.pop() !== undefined) this.openLists--;
  }

  finish(): Digest {
    this.flush('');
    return {
      digest: this.hash.digest('hex'),
      // A slice alone would keep the whole text alive.
      normalized: Buffer.from(this.head.slice(0, MAX_NORMALIZED_LENGTH)).toString(),
    };
  }

  private flush(separator: string): void {
    const text = this.out.join(' ') + separator;
    this.hash.update(text);
    if (this.head.length < MAX_NORMALIZED_LENGTH) this.head += text;
    this.out.length = 0;
  }

  /** Drops the item that ends here, and the comma before it, if it repeats the previous one. */
  private endItem(): void {
    const { out } = this;
    const list = this.brackets.at(-1);
    if (list === undefined) return;
    const { previousItem, item } = list;
    const repeats =
      previousItem !== undefined &&
      out.length - item === item - 1 - previousItem &&
      out.slice(item).every((text, offset) => text === out[previousItem + offset]);
    if (repeats) out.length = item - 1;
    else list.previousItem = item;
    list.item = out.length + 1;
  }
}
