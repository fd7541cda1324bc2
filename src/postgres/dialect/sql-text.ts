import type { LexRules, Shape, SqlText } from '../../statement/shape.js';
import { commentTags, MAX_COMMENT_BYTES, MAX_TAGS, NO_TAGS } from '../../statement/sqlcommenter.js';
import { SLASH } from './characters.js';
import { decode } from './encodings.js';
import { Kind, Lexer } from './lexer.js';
import { rangesOf, splitTokens } from './split.js';
import { eachToken, type Source } from './tokens.js';

/** Going through a longer text would hold up other clients, so only a worker thread does. */
export const MAX_INLINE_BYTES = 256 * 1024;

export function tagsOf({ bytes, rules }: Source): readonly string[] {
  const tags: string[] = [];
  const lexer = new Lexer(bytes, rules);
  for (let kind = lexer.next(); kind !== Kind.End && tags.length < MAX_TAGS; kind = lexer.next()) {
    if (kind !== Kind.Comment || bytes[lexer.start] !== SLASH) continue;
    if (lexer.end - lexer.start > MAX_COMMENT_BYTES) continue;
    tags.push(...commentTags(decode(bytes, rules.encoding, lexer.start + 2, lexer.end - 2)));
  }
  return tags.length === 0 ? NO_TAGS : tags.slice(0, MAX_TAGS);
}

export class ReadText implements SqlText {
  constructor(
    readonly bytes: Buffer,
    readonly rules: LexRules,
    readonly shape: Shape,
    private knownTags: readonly string[] | undefined,
    /** Where its statements start and end, if that has been worked out. */
    readonly ranges: readonly number[] | undefined,
    /** The kind, start and end of each literal, in one flat list, if they may be lifted. */
    readonly literals: readonly number[] | undefined,
    /** The custom settings that it names, if a worker thread has looked for them. */
    readonly settingNames?: readonly string[],
  ) {}

  get tags(): readonly string[] {
    this.knownTags ??= tagsOf(this);
    return this.knownTags;
  }
}

/** The start and end offset of each statement, in one flat list. */
export function statementRanges(text: SqlText): readonly number[] {
  return (text instanceof ReadText && text.ranges) || rangesOf(splitTokens(eachToken(text)));
}
