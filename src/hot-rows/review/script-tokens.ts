import * as mysqlLexer from '../../mysql/dialect/lexer.js';
import { isCode, tokenAt } from '../../mysql/dialect/tokens.js';
import * as postgresLexer from '../../postgres/dialect/lexer.js';
import { nameOf, UTF8_RULES } from '../../postgres/dialect/tokens.js';
import type { Dialect, FormToken } from '../../statement/rows/form.js';
import { MYSQL_RULES } from '../diagnosis/shown-sql.js';

const DOUBLE_QUOTE = 0x22;

export interface ScriptToken extends FormToken {
  readonly start: number;
  readonly end: number;
}

export interface Scanned extends ScriptToken {
  readonly kind: 'code' | 'quoted' | 'comment' | 'unclosed';
}

/** A server's lexer, which can be made to go on from any place. */
export type Scanner = (from: number) => Scanned | undefined;

/** It reads `bytes` as they are at each call. */
export function scannerOf(bytes: Buffer, dialect: Dialect): Scanner {
  return dialect === 'mysql' ? mysqlScanner(bytes) : postgresScanner(bytes);
}

function scanned(
  { start, end }: Pick<Scanned, 'start' | 'end'>,
  kind: Scanned['kind'],
  value?: Scanned['value'],
  name?: string,
  word = '',
): Scanned {
  return { start, end, kind, value, name, word };
}

function postgresScanner(bytes: Buffer): Scanner {
  const { Kind, Lexer, isNumber } = postgresLexer;
  let lexer = new Lexer(bytes, UTF8_RULES);
  return (from): Scanned | undefined => {
    // The lexer remembers how far an operator went, which no longer holds once that has been cut short.
    if (from < lexer.end) lexer = new Lexer(bytes, UTF8_RULES);
    lexer.end = from;
    const kind = lexer.next();
    const { start, end } = lexer;
    if (kind === Kind.End) return undefined;
    if (kind === Kind.Comment) return scanned(lexer, 'comment');
    if (kind === Kind.Parameter) return scanned(lexer, 'code', 'parameter');
    if (isNumber(kind)) return scanned(lexer, 'code', 'number');
    if (kind === Kind.Junk) {
      const isOpen = /^(?:[a-z]?['"]|u&['"]|\/\*|\$\D)/i.test(bytes.toString('latin1', start, start + 3));
      return scanned(lexer, isOpen ? 'unclosed' : 'code', 'other');
    }
    if (kind >= Kind.String) return scanned(lexer, 'quoted', kind === Kind.String ? 'string' : 'other');
    const written = bytes.toString('utf8', start, end);
    const text = kind === Kind.Word ? written.toLowerCase() : written;
    const name = nameOf({ kind, start, end, text });
    return kind === Kind.QuotedName
      ? scanned(lexer, 'quoted', undefined, name)
      : scanned(lexer, 'code', undefined, name, text);
  };
}

function mysqlScanner(bytes: Buffer): Scanner {
  const { Kind, Lexer, isLiteral, isString } = mysqlLexer;
  const source = { bytes, rules: MYSQL_RULES };
  const lexer = new Lexer(bytes, MYSQL_RULES);
  return (from): Scanned | undefined => {
    lexer.end = from;
    const kind = lexer.next();
    if (kind === Kind.End) return undefined;
    const { start, end, word, name } = tokenAt(source, lexer, kind);
    if (!isCode(kind)) return scanned(lexer, 'comment');
    if (kind === Kind.Broken) return scanned(lexer, 'unclosed');
    if (kind === Kind.Parameter || kind === Kind.UserVariable) return scanned(lexer, 'code', 'parameter');
    if (isString(kind)) {
      // Under ANSI_QUOTES it is a name, and a file does not say. Its place decides.
      const asName = bytes[start] === DOUBLE_QUOTE ? bytes.toString('utf8', start + 1, end - 1) : undefined;
      return scanned(lexer, 'quoted', 'string', asName);
    }
    if (isLiteral(kind)) return scanned(lexer, 'code', 'number');
    return scanned(lexer, kind === Kind.QuotedName ? 'quoted' : 'code', undefined, name, word);
  };
}
