import type { Dialect } from '../../statement/rows/form.js';
import { type ScriptToken, scannerOf } from './script-tokens.js';

/** A quote or a comment that never ends. What follows it cannot be reviewed. */
export class Unclosed extends Error {
  constructor(readonly offset: number) {
    super('a quote or comment begins here and never ends');
  }
}

export interface Piece extends ScriptToken {
  readonly beginsLine: boolean;
  /** A `;` that stands for the client's own delimiter, which also ends a stored program. */
  readonly isDelimiter?: boolean;
}

/** Those of JDBC, SQLite, Oracle, PostgreSQL and psql, ADO.NET, Python and printf, MyBatis, and template languages. */
const PLACEHOLDER =
  /\?\d*|:(?:\w+|'\w+')|[@$]\w+(?![\w$])|%(?:\(\w+\))?[sdL]\b|\{\{[^{}\n]{0,200}\}\}|[#$]?\{[^{}\n]{0,200}\}/iy;
const DELIMITER_LINE = /delimiter[ \t]+(\S+)[^\n]*/iy;
const SEMICOLON = 0x3b;
const COPY_DATA_END = '\n\\.';

/** The tokens of a script as a client program takes it: with placeholders, DELIMITER, backslash commands and COPY data. */
export function* lexScript(script: Buffer, dialect: Dialect): Generator<Piece> {
  const bytes = Buffer.from(script);
  // One character for each byte, so that offsets agree.
  const text = bytes.toString('latin1');
  const scan = scannerOf(bytes, dialect);
  const delimiter = new Delimiter(text);
  const matchAt = (pattern: RegExp, at: number): RegExpExecArray | null => {
    pattern.lastIndex = at;
    return pattern.exec(text);
  };
  const after = (mark: string, at: number): number => (text.indexOf(mark, at) + 1 || text.length + 1) - 1;
  let [at, previous, beginsLine, copiesIn, inCopy] = [0, ';', true, false, false];
  for (let token = scan(at); token; token = scan(at)) {
    const { start, kind } = token;
    beginsLine ||= text.slice(at, start).includes('\n');
    const directive = beginsLine && dialect === 'mysql' && previous === ';' ? matchAt(DELIMITER_LINE, start) : null;
    if (directive) {
      delimiter.set(directive[1] as string);
      at = start + directive[0].length;
      continue;
    }
    const delimiterAt = delimiter.nextFrom(start);
    if (kind === 'code' && delimiterAt > start && delimiterAt < token.end && bytes[delimiterAt] !== SEMICOLON) {
      // As in END$$, which the server would take for one word.
      bytes[delimiterAt] = SEMICOLON;
      continue;
    }
    const blank = { start, word: '', name: undefined, value: undefined, beginsLine };
    const placeholder =
      kind === 'quoted' || (token.word === ':' && /\w/.test(text.charAt(start - 1)))
        ? null
        : matchAt(PLACEHOLDER, start);
    let piece: Piece;
    if (delimiterAt === start) piece = { ...blank, end: start + delimiter.length, word: ';', isDelimiter: true };
    // A file may have statements for both servers, and MySQL's lexer knows no cast.
    else if (text.startsWith('::', start)) piece = { ...blank, end: start + 2, word: '::' };
    else if (placeholder) piece = { ...blank, end: start + placeholder[0].length, value: 'parameter' };
    else if (kind === 'unclosed') throw new Unclosed(start);
    else if (kind === 'comment') {
      at = token.end;
      continue;
    } else if (token.word === '\\') piece = { ...blank, end: after('\n', start), word: ';' };
    else {
      // PostgreSQL takes =? and +%s for one operator.
      const cut = token.name === undefined ? token.word.slice(1).search(/[?%#@]/) + 1 : 0;
      const isCut = cut > 0 && matchAt(PLACEHOLDER, start + cut) !== null;
      piece = isCut
        ? { ...blank, end: start + cut, word: token.word.slice(0, cut) }
        : { start, end: token.end, word: token.word, name: token.name, value: token.value, beginsLine };
    }
    yield piece;
    if (previous === ';') inCopy = piece.word === 'copy';
    copiesIn ||= inCopy && previous === 'from' && piece.word === 'stdin';
    at = piece.end;
    previous = piece.word;
    beginsLine = false;
    if (previous === ';' && copiesIn) [at, copiesIn] = [after(COPY_DATA_END, at), false];
  }
}

/** What the mysql client's DELIMITER has set. */
class Delimiter {
  private mark = ';';
  private next = Infinity;

  constructor(private readonly text: string) {}

  get length(): number {
    return this.mark.length;
  }

  set(mark: string): void {
    this.mark = mark;
    this.next = mark === ';' ? Infinity : -1;
  }

  nextFrom(at: number): number {
    if (this.next < at) this.next = (this.text.indexOf(this.mark, at) + 1 || Infinity) - 1;
    return this.next;
  }
}
