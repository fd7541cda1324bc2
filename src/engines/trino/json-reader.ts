import { notTrino } from './page.js';

/** A number stays its text, so that no digit is lost. The column's type tells it from a string. */
export type Json = null | boolean | string | Json[] | Map<string, Json>;

export enum Byte {
  Quote = 0x22,
  Comma = 0x2c,
  Minus = 0x2d,
  Dot = 0x2e,
  Zero = 0x30,
  Nine = 0x39,
  Colon = 0x3a,
  OpenList = 0x5b,
  Backslash = 0x5c,
  CloseList = 0x5d,
  F = 0x66,
  N = 0x6e,
  T = 0x74,
  OpenMap = 0x7b,
  CloseMap = 0x7d,
}

/** Reads JSON as Trino writes it, without spaces. */
export class JsonReader {
  at = 0;

  constructor(readonly bytes: Buffer) {}

  value(): Json {
    const { bytes, at } = this;
    if (bytes[at] === Byte.Quote) return this.string();
    if (bytes[at] === Byte.OpenList) return this.items(Byte.CloseList, () => this.value());
    if (bytes[at] === Byte.OpenMap) return new Map(this.items(Byte.CloseMap, () => this.entry()));
    let end = at;
    while (end < bytes.length && !endsValue(bytes[end] as number)) end++;
    if (end === at) throw notTrino();
    this.at = end;
    if (bytes[at] === Byte.N) return null;
    return bytes[at] === Byte.T || bytes[at] === Byte.F ? bytes[at] === Byte.T : bytes.toString('latin1', at, end);
  }

  private entry(): [string, Json] {
    const key = this.string();
    if (this.bytes[this.at++] !== Byte.Colon) throw notTrino();
    return [key, this.value()];
  }

  private items<Item>(closer: Byte, read: () => Item): Item[] {
    const items: Item[] = [];
    if (this.bytes[this.at + 1] === closer) this.at++;
    else {
      do {
        this.at++;
        items.push(read());
      } while (this.bytes[this.at] === Byte.Comma);
    }
    if (this.bytes[this.at++] !== closer) throw notTrino();
    return items;
  }

  private string(): string {
    const { bytes, at } = this;
    let hasEscape = false;
    let end = at + 1;
    for (; bytes[end] !== Byte.Quote; end++) {
      if (end >= bytes.length) throw notTrino();
      if (bytes[end] !== Byte.Backslash) continue;
      hasEscape = true;
      end++;
    }
    this.at = end + 1;
    return hasEscape ? JSON.parse(bytes.toString('utf8', at, end + 1)) : bytes.toString('utf8', at + 1, end);
  }
}

function endsValue(byte: number): boolean {
  return byte === Byte.Comma || byte === Byte.CloseList || byte === Byte.CloseMap;
}
