import type { LexRules, Shape, SqlText } from '../../statement/shape.js';
import { tagsIn } from '../../statement/sqlcommenter.js';
import { decode } from './encodings.js';
import { Kind, Lexer } from './lexer.js';
import { rangesOf, splitTokens } from './split.js';
import { eachToken, type Source } from './tokens.js';

/** Going through a longer text would hold up other clients, so only a worker thread does. */
export const MAX_INLINE_BYTES = 256 * 1024;

export function tagsOf({ bytes, rules }: Source): readonly string[] {
  return tagsIn(bytes, new Lexer(bytes, rules), Kind, (from, to) => decode(bytes, rules.encoding, from, to));
}

export class ReadText implements SqlText {
  constructor(
    public bytes: Buffer,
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
