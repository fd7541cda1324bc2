import type { Shape, SqlText } from '../../statement/shape.js';
import { tagsIn } from '../../statement/sqlcommenter.js';
import { decode } from './charsets.js';
import { Kind, Lexer } from './lexer.js';
import type { MysqlRules } from './statement.js';
import type { Source } from './tokens.js';

export function tagsOf({ bytes, rules }: Source): readonly string[] {
  return tagsIn(bytes, new Lexer(bytes, rules), Kind, (from, to) => decode(bytes, rules.encoding, from, to));
}

export class ReadText implements SqlText {
  constructor(
    public bytes: Buffer,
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
