import { GatewayError, SqlError } from '../../errors.js';
import { CONTROLS, type CopyFormat } from './copy-format.js';
import { decodeUtf8 } from './text-input.js';

const MAX_LINE_BYTES = 64 * 1024 * 1024;
const BYTE_ORDER_MARK = /^\xef\xbb\xbf/;

export type Fields = (string | null)[];

/** Cuts COPY's text or CSV into rows, however it is split. Until a field is whole, a character stands for a byte. */
export class CopyReader {
  private partial = '';
  /** Inside quotes in CSV; just after a backslash in text. */
  private shielded = false;
  private afterCarriageReturn = false;
  private lines = 0;
  private ended = false;
  private readonly nullText: string;

  constructor(private readonly format: CopyFormat) {
    this.nullText = Buffer.from(format.nullText).toString('latin1');
  }

  push(bytes: Buffer): Fields[] {
    const text = bytes.toString('latin1');
    const { csv, quote } = this.format;
    const rows: Fields[] = [];
    let start = 0;
    for (let at = 0; at < text.length && !this.ended; at++) {
      const mark = text[at];
      const endsCrlf = this.afterCarriageReturn && mark === '\n';
      this.afterCarriageReturn = false;
      if (endsCrlf) start = at + 1;
      else if (csv ? mark === quote : this.shielded || mark === '\\') this.shielded = !this.shielded;
      else if (!this.shielded && (mark === '\n' || mark === '\r')) {
        this.line(this.partial + text.slice(start, at), rows);
        [this.partial, start, this.afterCarriageReturn] = ['', at + 1, mark === '\r'];
      }
    }
    if (!this.ended) this.partial += text.slice(start);
    if (this.partial.length > MAX_LINE_BYTES) {
      throw new GatewayError('limit-exceeded', `a line of COPY data is longer than ${MAX_LINE_BYTES} bytes`);
    }
    return rows;
  }

  /** The last row, if no line break followed it. */
  finish(): Fields[] {
    if (this.format.csv && this.shielded) throw new SqlError('22P04', 'unterminated CSV quoted field');
    const rows: Fields[] = [];
    if (this.partial !== '') this.line(this.partial, rows);
    return rows;
  }

  private line(raw: string, rows: Fields[]): void {
    const first = this.lines++ === 0;
    const line = first ? raw.replace(BYTE_ORDER_MARK, '') : raw;
    this.ended = line === '\\.';
    if (this.ended || (first && this.format.header)) return;
    const fields: Fields = [];
    for (let start = 0, end = 0; start <= line.length; start = end + 1) {
      end = this.fieldEnd(line, start);
      const field = line.slice(start, end);
      fields.push(field === this.nullText ? null : decodeField(this.unescape(field)));
    }
    rows.push(fields);
  }

  private fieldEnd(line: string, start: number): number {
    const { csv, delimiter, quote } = this.format;
    let shielded = false;
    for (let at = start; at < line.length; at++) {
      const mark = line[at];
      if (csv ? mark === quote : shielded || mark === '\\') shielded = !shielded;
      else if (!shielded && mark === delimiter) return at;
    }
    return line.length;
  }

  private unescape(field: string): string {
    const { csv, quote } = this.format;
    if (csv) return field.includes(quote) ? withoutQuotes(field, quote) : field;
    return field.replace(/\\(?:([0-7]{1,3})|x([\da-fA-F]{1,2})|(.))/gs, (_, octal, hex, other) => {
      if (other !== undefined) return CONTROLS[other] ?? other;
      return String.fromCharCode(Number.parseInt(octal ?? hex, octal ? 8 : 16) & 0xff);
    });
  }
}

/** Every other part is inside quotes, and an empty one between two of those stands for a quote. */
function withoutQuotes(field: string, quote: string): string {
  return field
    .split(quote)
    .map((part, at, parts) => (part === '' && at % 2 === 0 && at > 0 && at < parts.length - 1 ? quote : part))
    .join('');
}

function decodeField(bytes: string): string {
  return /[^ -~]/.test(bytes) ? decodeUtf8(Buffer.from(bytes, 'latin1')) : bytes;
}
