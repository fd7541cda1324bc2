import * as mysqlLexer from '../../mysql/dialect/lexer.js';
import { tokenAt } from '../../mysql/dialect/tokens.js';
import * as postgresLexer from '../../postgres/dialect/lexer.js';
import { nameOf, UTF8_RULES } from '../../postgres/dialect/tokens.js';
import type { FormToken } from '../../statement/rows/form.js';
import type { Dialect } from '../../statement/rows/read-form.js';
import { MYSQL_RULES } from '../diagnosis/shown-sql.js';

export interface ScriptToken extends FormToken {
  readonly start: number;
  readonly end: number;
}

/** A server's lexer, which can be made to go on from any place. */
export interface Scanner {
  next(from: number): (ScriptToken & { readonly kind: 'code' | 'quoted' | 'comment' | 'unclosed' }) | undefined;
}

const BLANK = { word: '', name: undefined, value: undefined } as const;

/** It reads `bytes` as they are at each call. */
export function scannerOf(bytes: Buffer, dialect: Dialect): Scanner {
  return dialect === 'mysql' ? mysqlScanner(bytes) : postgresScanner(bytes);
}

function postgresScanner(bytes: Buffer): Scanner {
  const { Kind, Lexer, isNumber } = postgresLexer;
  const lexer = new Lexer(bytes, UTF8_RULES);
  return {
    next(from): ReturnType<Scanner['next']> {
      // The lexer remembers how far an operator went, which no longer holds once that has been cut short.
      const reader = from < lexer.end ? new Lexer(bytes, UTF8_RULES) : lexer;
      reader.end = from;
      const kind = reader.next();
      if (kind === Kind.End) return undefined;
      const { start, end } = reader;
      const token = { ...BLANK, start, end, kind: 'code' } as const;
      if (kind === Kind.Comment) return { ...token, kind: 'comment' };
      if (kind === Kind.Parameter) return { ...token, value: 'parameter' };
      if (isNumber(kind)) return { ...token, value: 'number' };
      if (kind === Kind.Junk) {
        const isOpen = /^(?:[a-z]?['"]|u&['"]|\/\*|\$\D)/i.test(bytes.toString('latin1', start, start + 3));
        return isOpen ? { ...token, kind: 'unclosed' } : { ...token, value: 'other' };
      }
      if (kind >= Kind.String) return { ...token, kind: 'quoted', value: kind === Kind.String ? 'string' : 'other' };
      const written = bytes.toString('utf8', start, end);
      const text = kind === Kind.Word ? written.toLowerCase() : written;
      const name = nameOf({ kind, start, end, text });
      return kind === Kind.QuotedName ? { ...token, kind: 'quoted', name } : { ...token, word: text, name };
    },
  };
}

function mysqlScanner(bytes: Buffer): Scanner {
  const { Kind, Lexer, isLiteral, isString } = mysqlLexer;
  const source = { bytes, rules: MYSQL_RULES };
  const lexer = new Lexer(bytes, MYSQL_RULES);
  return {
    next(from): ReturnType<Scanner['next']> {
      lexer.end = from;
      const kind = lexer.next();
      if (kind === Kind.End) return undefined;
      const { start, end, word, name } = tokenAt(source, lexer, kind);
      const token = { ...BLANK, start, end, kind: 'code' } as const;
      if (kind === Kind.Comment || kind === Kind.Hint || kind === Kind.Fence) return { ...token, kind: 'comment' };
      if (kind === Kind.Broken) return { ...token, kind: 'unclosed' };
      if (kind === Kind.Parameter || kind === Kind.UserVariable) return { ...token, value: 'parameter' };
      if (isString(kind)) {
        // Under ANSI_QUOTES it is a name, and a file does not say. Its place decides.
        const asName =
          bytes.toString('latin1', start, start + 1) === '"' ? bytes.toString('utf8', start + 1, end - 1) : undefined;
        return { ...token, kind: 'quoted', value: 'string', name: asName };
      }
      if (isLiteral(kind)) return { ...token, value: 'number' };
      return { ...token, kind: kind === Kind.QuotedName ? 'quoted' : 'code', word, name };
    },
  };
}
