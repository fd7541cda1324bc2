import { unescape as percentDecode } from 'node:querystring';

export const NO_TAGS: readonly string[] = Object.freeze([]);
export const MAX_TAGS = 64;
export const MAX_COMMENT_BYTES = 8192;

const PAIR = /\s*([^\s=,']+)\s*=\s*'((?:[^'\\]|\\.)*)'\s*(?:,|$)/gy;

/** The `key='value'` pairs that the inside of a comment starts with, each as `key=value`. */
export function commentTags(comment: string): string[] {
  return Array.from(
    comment.matchAll(PAIR),
    ([, key = '', value = '']) => `${percentDecode(key)}=${percentDecode(value.replace(/\\(.)/g, '$1'))}`,
  );
}
