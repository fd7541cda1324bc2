import type { Shape, SqlText } from '../../statement/shape.js';
import { commentTags, MAX_COMMENT_BYTES, MAX_TAGS, NO_TAGS } from '../../statement/sqlcommenter.js';
import { decode } from './charsets.js';
import { Kind, Lexer } from './lexer.js';
import type { MysqlRules } from './statement.js';
import type { Source } from './tokens.js';

const SLASH = 0x2f;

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
    readonly rules: MysqlRules,
    readonly shape: Shape,
    private knownTags: readonly string[] | undefined,
    /** Where its statements end, if that has been worked out. */
    readonly ends: readonly number[] | undefined,
  ) {}

  get tags(): readonly string[] {
    this.knownTags ??= tagsOf(this);
    return this.knownTags;
  }
}

/** Every text that reaches this dialect was read by its rules. */
export function sourceOf({ bytes, rules }: SqlText): Source {
  return { bytes, rules: rules as MysqlRules };
}
