import type { SqlText, StatementShape } from '../../statement/shape.js';
import { isLiteral, Kind, Lexer } from './lexer.js';
import { literalValue, mentionsRelativeTime } from './literal-value.js';
import { addSettingNames } from './setting-names.js';
import { MAX_INLINE_BYTES, ReadText, statementRanges } from './sql-text.js';
import { detailsOf } from './statement.js';
import { eachToken } from './tokens.js';

const NO_NAMES: readonly string[] = Object.freeze([]);

/** The bytes of each of `text.shape.statements`, without its semicolon or the comments around it. */
export function splitStatements(text: SqlText): Buffer[] {
  const ranges = statementRanges(text);
  return text.shape.statements.map((_, index) => text.bytes.subarray(ranges[2 * index], ranges[2 * index + 1]));
}

/** Whether a string holds a time such as `'now'`, which a prepared statement would freeze. A huge text may. */
export function hasRelativeTime(text: SqlText): boolean {
  if (text.bytes.length > MAX_INLINE_BYTES) return true;
  const lexer = new Lexer(text.bytes, text.rules);
  for (let kind = lexer.next(); kind !== Kind.End; kind = lexer.next()) {
    const { start, end } = lexer;
    if (kind === Kind.String && mentionsRelativeTime(literalValue(text, { kind, start, end }))) return true;
  }
  return false;
}

/** The dotted names, in lower case, that the text gives to SET or as literals to `set_config`, in DO bodies too. */
export function customSettingNames(text: SqlText): readonly string[] {
  if (text instanceof ReadText && text.settingNames !== undefined) return text.settingNames;
  if (!text.shape.statements.some(maySetSettings)) return NO_NAMES;
  const names = new Set<string>();
  for (const [index, bytes] of splitStatements(text).entries()) {
    if (maySetSettings(text.shape.statements[index] as StatementShape))
      addSettingNames({ bytes, rules: text.rules }, names, false);
  }
  return [...names];
}

function maySetSettings(statement: StatementShape): boolean {
  return detailsOf(statement).maySetSettings;
}

/** The n of each `set_config($n, …)`. */
export function setConfigParameters(statement: StatementShape): readonly number[] {
  return detailsOf(statement).setConfigParameters;
}

/** The process id that the text's first `signal` statement gives as a literal. */
export function signalledPid(text: SqlText): number | undefined {
  const index = text.shape.statements.findIndex(({ action }) => action.kind === 'signal');
  const bytes = splitStatements(text)[index];
  if (bytes === undefined) return undefined;
  const source = { bytes, rules: text.rules };
  for (const token of eachToken(source)) {
    if (token.kind === Kind.Parameter) break;
    if (!isLiteral(token.kind)) continue;
    const value = literalValue(source, token);
    return /^\s*\d{1,10}\s*$/.test(value) ? Number(value) : undefined;
  }
  return undefined;
}
