import { digestOf as mysqlDigest } from '../../mysql/dialect/digest.js';
import { Kind as MysqlKind } from '../../mysql/dialect/lexer.js';
import { scrubText as scrubMysql } from '../../mysql/dialect/scrub.js';
import type { MysqlRules } from '../../mysql/dialect/statement.js';
import { tokenize } from '../../mysql/dialect/tokens.js';
import { analyse } from '../../postgres/dialect/analyse.js';
import { digestOf } from '../../postgres/dialect/digest.js';
import { Kind } from '../../postgres/dialect/lexer.js';
import { scrubText } from '../../postgres/dialect/scrub.js';
import { eachToken, sourceOf } from '../../postgres/dialect/tokens.js';
import type { Shape } from '../../statement/shape.js';

/** Those of a server with default settings, so new that every versioned comment is code. */
export const MYSQL_RULES: MysqlRules = {
  dialect: 'mysql',
  standardStrings: false,
  encoding: 'utf8mb4',
  ansiQuotes: false,
  isMariaDb: true,
  version: 999_999,
};

const UNPARSED = { tokens: 10_000, parserBytes: 0, valueBytes: 0 };

/**
 * A short text that did not come through a session, without its passwords or, if `redact`, any literal. It may have
 * been cut anywhere, so a string that does not end is left out: what marks it as a secret may be in the lost part.
 */
export function shownSql(sql: string, dialect: 'postgres' | 'mysql', redact: boolean): string {
  return dialect === 'postgres' ? shownPostgres(sql, redact) : shownMysql(sql, redact);
}

function shownPostgres(sql: string, redact: boolean): string {
  const whole = sourceOf(sql);
  const tokens = [...eachToken(whole)];
  if (redact) return digestOf(tokens).normalized;
  const last = tokens.at(-1);
  const source = { ...whole, bytes: last?.kind === Kind.Junk ? cutAt(whole.bytes, last.start) : whole.bytes };
  return scrubText({
    ...source,
    tags: [],
    // Only a suspect text is analysed.
    get shape(): Shape {
      return analyse(source, UNPARSED, false).shape;
    },
  });
}

function shownMysql(sql: string, redact: boolean): string {
  const whole = Buffer.from(sql);
  const { tokens } = tokenize({ bytes: whole, rules: MYSQL_RULES });
  if (redact) return mysqlDigest(tokens).normalized;
  const last = tokens.at(-1);
  const bytes = last?.kind === MysqlKind.Broken ? cutAt(whole, last.start) : whole;
  return scrubMysql({ bytes, rules: MYSQL_RULES, tags: [], shape: { statements: [] } });
}

function cutAt(bytes: Buffer, end: number): Buffer {
  return Buffer.concat([bytes.subarray(0, end), Buffer.from('…')]);
}
