import { GatewayError, SqlError } from '../../errors.js';
import { CONTROLS, type CopyFormat, literal } from './copy-format.js';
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
  private readonly field: RegExp;
  private readonly quoted: RegExp;

  constructor(private readonly format: CopyFormat) {
    const [d, q] = [literal(format.delimiter), literal(format.quote)];
    this.nullText = Buffer.from(format.nullText).toString('latin1');
    this.field = new RegExp(format.csv ? `(?:[^${d}${q}]+|${q}[^${q}]*${q})*` : `(?:[^${d}\\\\]+|\\\\.?)*`, 'sy');
    this.quoted = new RegExp(`${q}([^${q}]*(?:${q}${q}[^${q}]*)*)${q}`, 'g');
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
    for (let at = 0; at <= line.length; at = this.field.lastIndex + 1) {
      this.field.lastIndex = at;
      const [field] = this.field.exec(line) as RegExpExecArray;
      fields.push(field === this.nullText ? null : decodeField(this.unescape(field)));
    }
    rows.push(fields);
  }

  private unescape(field: string): string {
    const { csv, quote } = this.format;
    if (csv) return field.replace(this.quoted, (_, inner: string) => inner.split(quote + quote).join(quote));
    return field.replace(/\\(?:([0-7]{1,3})|x([\da-fA-F]{1,2})|(.))/gs, (_, octal, hex, other) => {
      if (other !== undefined) return CONTROLS[other] ?? other;
      return String.fromCharCode(Number.parseInt(octal ?? hex, octal ? 8 : 16) & 0xff);
    });
  }
}

function decodeField(bytes: string): string {
  return /^[ -~]*$/.test(bytes) ? bytes : decodeUtf8(Buffer.from(bytes, 'latin1'));
}
