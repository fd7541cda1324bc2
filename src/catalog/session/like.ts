/** SQL's LIKE. A regular expression could take exponential time over a pattern with many `%`. */
export function matchesLike(text: string, pattern: string, escapeCharacter: string): boolean {
  /** How much of the text the pattern so far can have matched, in ascending order. */
  let ends = [0];
  for (let at = 0; at < pattern.length && ends.length > 0; at++) {
    const isEscaped = pattern[at] === escapeCharacter && at + 1 < pattern.length;
    const wanted = pattern[isEscaped ? ++at : at];
    if (wanted === '%' && !isEscaped) {
      const first = ends[0] as number;
      ends = Array.from({ length: text.length - first + 1 }, (_, index) => first + index);
    } else {
      const isAny = wanted === '_' && !isEscaped;
      ends = ends.filter((end) => end < text.length && (isAny || text[end] === wanted)).map((end) => end + 1);
    }
  }
  return ends.at(-1) === text.length;
}
