import { unescape as percentDecode } from 'node:querystring';

export const NO_TAGS: readonly string[] = Object.freeze([]);
const MAX_TAGS = 64;
const MAX_COMMENT_BYTES = 8192;
const SLASH = 0x2f;

const PAIR = /\s*([^\s=,']+)\s*=\s*'((?:[^'\\]|\\.)*)'\s*(?:,|$)/gy;

/** The tags in a text's block comments, which its dialect's lexer finds. */
export function tagsIn<Kind>(
  bytes: Buffer,
  lexer: { next(): Kind; readonly start: number; readonly end: number },
  kinds: { readonly Comment: Kind; readonly End: Kind },
  decode: (from: number, to: number) => string,
): readonly string[] {
  const tags: string[] = [];
  for (let kind = lexer.next(); kind !== kinds.End && tags.length < MAX_TAGS; kind = lexer.next()) {
    if (kind !== kinds.Comment || bytes[lexer.start] !== SLASH) continue;
    if (lexer.end - lexer.start <= MAX_COMMENT_BYTES) tags.push(...commentTags(decode(lexer.start + 2, lexer.end - 2)));
  }
  return tags.length === 0 ? NO_TAGS : tags.slice(0, MAX_TAGS);
}

/** The `key='value'` pairs that the inside of a comment starts with, each as `key=value`. */
function commentTags(comment: string): string[] {
  return Array.from(
    comment.matchAll(PAIR),
    ([, key = '', value = '']) => `${percentDecode(key)}=${percentDecode(value.replace(/\\(.)/g, '$1'))}`,
  );
}
