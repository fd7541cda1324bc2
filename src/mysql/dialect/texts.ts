import type { SqlText, StatementShape } from '../../statement/shape.js';
import { BLANK, PLAIN_CLASSES } from './charsets.js';
import { killedToken } from './commands.js';
import { statementEnd } from './compound.js';
import { insertParts } from './insert-form.js';
import { Kind } from './lexer.js';
import { ReadText, sourceOf } from './sql-text.js';
import { literalValue, type Token, type Tokens, tokenize, wordAt } from './tokens.js';

export { forGateway } from './gateway-sql.js';
export { originalName, type Remembered, withRemembered } from './remembered.js';
export { scrubMessage, scrubText } from './scrub.js';

/** Enough for a KILL, a SHOW WARNINGS, or an INSERT up to its table. */
const HEAD_TOKENS = 16;
const EXPLAINABLE = /^(?:select|with|table|\(|insert|replace|update|delete) /;

function endsOf(text: SqlText): readonly number[] {
  if (text instanceof ReadText && text.ends !== undefined) return text.ends;
  const { tokens } = tokenize(sourceOf(text));
  let end = -1;
  return text.shape.statements.map(() => {
    end = statementEnd(tokens, end + 1) ?? tokens.length;
    return tokens[end]?.start ?? text.bytes.length;
  });
}

/** One text for each statement, with its comments and without its semicolon. All have the whole text's tags. */
export function splitStatements(text: SqlText): SqlText[] {
  const { bytes, rules } = sourceOf(text);
  const ends = endsOf(text);
  return text.shape.statements.map((statement, index) => {
    const end = ends[index] ?? bytes.length;
    let start = (ends[index - 1] ?? -1) + 1;
    while (start < end && PLAIN_CLASSES[bytes[start] as number] === BLANK) start++;
    return new ReadText(bytes.subarray(start, end), rules, { statements: [statement] }, text.tags, [end - start]);
  });
}

/** The first tokens of the text's first statement. */
function headOf(text: SqlText): Tokens {
  const { tokens } = tokenize(sourceOf(text), HEAD_TOKENS);
  const end = tokens.findIndex(({ word }) => word === ';');
  return end === -1 ? tokens : tokens.slice(0, end);
}

/** The connection id that the text's first `signal` statement gives. */
export function killedId(text: SqlText): number | undefined {
  const index = text.shape.statements.findIndex(({ action }) => action.kind === 'signal');
  const statement = index > 0 ? splitStatements(text)[index] : text;
  const token = statement && killedToken(headOf(statement));
  return token && Number(literalValue(sourceOf(statement), token));
}

/** The LIMIT of a SHOW WARNINGS or SHOW ERRORS. Without one, `limit` is infinite. */
export function warningsLimit(text: SqlText): { offset: number; limit: number } {
  const tokens = headOf(text);
  const [first = Infinity, second] = tokens
    .filter(({ kind }) => kind === Kind.Integer)
    .map((token) => Number(literalValue(sourceOf(text), token)));
  if (second === undefined) return { offset: 0, limit: first };
  return wordAt(tokens, 4) === ',' ? { offset: first, limit: second } : { offset: second, limit: first };
}

/** Whether the server takes `EXPLAIN FORMAT=JSON` in front of it. */
export function isExplainable({ action, governedAs, normalized }: StatementShape): boolean {
  return action.kind === 'plain' && governedAs !== undefined && EXPLAINABLE.test(normalized);
}

/** For a text that is one INSERT OVERWRITE: its table as written, and the same text as an INSERT INTO. */
export function overwriteParts(text: SqlText): { table: Buffer; insert: Buffer } {
  const { bytes } = text;
  const tokens = headOf(text);
  const parts = insertParts(tokens);
  if (parts === undefined) throw new Error('not an INSERT OVERWRITE');
  const spelled = ({ start, end }: Token): Buffer => bytes.subarray(start, end);
  const pieces = [bytes.subarray(0, (tokens[1] as Token).start), Buffer.from('INTO')];
  // Comments between the words stay, since one of them may open or close a versioned comment.
  for (let at = 1; at < parts.tableStart; at++) {
    pieces.push(bytes.subarray(tokens[at]?.end, at + 1 < parts.tableStart ? tokens[at + 1]?.start : undefined));
  }
  return {
    table: Buffer.concat(tokens.slice(parts.tableStart, parts.tableEnd).map(spelled)),
    insert: Buffer.concat(pieces),
  };
}
